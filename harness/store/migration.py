"""Reading results of an earlier format. The files themselves stay as they are."""

import shlex
from typing import Any


def upgraded_setup(setup: dict[str, Any]) -> dict[str, Any]:
    if "label" in setup["protocol"]:
        return setup
    words = shlex.split(setup["command"])
    group_by = words[words.index("--group-by") + 1] if "--group-by" in words else None
    return setup | {"protocol": _upgraded_protocol(setup["protocol"]), "group_by": group_by}


def _upgraded_protocol(old: dict[str, Any]) -> dict[str, Any]:
    """Format 1 held the settings of both its protocols, and neither a label nor `per_repeat`."""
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
    return old | own | {"label": ", ".join(parts)}
