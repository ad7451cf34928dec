"""What each method of a ranking is called."""

from collections import defaultdict
from collections.abc import Sequence

from harness.core.records import Setup


def method_names(setups: Sequence[Setup]) -> list[str]:
    """Its display name, or else its label. A shared display name gains what tells them apart."""
    labels: defaultdict[str, set[str]] = defaultdict(set)
    for setup in setups:
        labels[setup.display_name or setup.method.label].add(setup.method.label)
    common = {name: set.intersection(*(set(_words(x)) for x in of)) for name, of in labels.items()}
    names = []
    for setup in setups:
        name = setup.display_name or setup.method.label
        if setup.display_name and len(labels[name]) > 1:
            own = [word for word in _words(setup.method.label) if word not in common[name]]
            name += f" ({', '.join(own) or 'defaults'})"
        names.append(name)
    return names


def _words(label: str) -> list[str]:
    """The method's name, and each `key=value`."""
    return label.replace(":", ",", 1).split(",")
