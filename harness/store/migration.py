"""Reading results of an earlier format. The files themselves stay as they are."""

from typing import Any


def upgraded_setup(setup: dict[str, Any]) -> dict[str, Any]:
    """Format 1 held the settings of both its protocols, and neither a label nor `per_repeat`."""
    old = setup["protocol"]
    if "label" in old:
        return setup
    folds, train, test = old.pop("folds"), old.pop("train"), old.pop("test")
    if old["kind"] == "k-fold":
        own, parts = {"folds": folds, "per_repeat": folds}, [f"{folds}-fold"]
    else:
        own, parts = {"train": train, "test": test, "per_repeat": 1}, [f"hold-out {train}/{test}"]
    marks = {
        f"{old['validation']:.0%} validation": old["validation"],
        "balanced": old["balance"],
        "UNGROUPED": not old["grouped"],
    }
    parts += [mark for mark, applies in marks.items() if applies]
    return setup | {"protocol": old | own | {"label": ", ".join(parts)}}
