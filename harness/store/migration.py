"""Reading results of an earlier format. The files themselves stay as they are."""

import shlex
from dataclasses import replace
from typing import Any

import numpy as np

from harness.core.digest import short
from harness.core.records import Catalogue, Fold, Split


def upgraded_setup(setup: dict[str, Any]) -> dict[str, Any]:
    if "label" in setup["protocol"]:
        return setup
    words = shlex.split(setup["command"])
    group_by = words[words.index("--group-by") + 1] if "--group-by" in words else None
    protocol = _upgraded_protocol(setup["protocol"])
    return setup | {"format": 1, "protocol": protocol, "group_by": group_by}


def upgraded_fold(fold: Fold, catalogue: Catalogue) -> Fold:
    """With today's digest of its split, so that it can be paired with today's folds.

    Format 1 mixed the catalogue into that digest. The split can be told from the fold only where
    all other images were trained on; any other fold pairs with folds of format 1 alone.
    """
    train = np.setdiff1d(np.arange(len(catalogue.labels)), fold.tested)
    if fold.split != short(catalogue.digest, train, train[:0], fold.tested, None):
        return fold
    split = Split(fold.repeat, fold.fold, train, train[:0], fold.tested)
    return replace(fold, converted_split=split.digest)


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
