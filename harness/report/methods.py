"""The methods paragraph: all that is needed to repeat a board's runs."""

import json
from importlib.metadata import version
from typing import Any

import numpy as np

from harness.analysis.board import Board
from harness.core.records import Part
from harness.core.text import visible


def paragraph(board: Board) -> str:
    setup, catalogue = board.first.setup, board.first.catalogue
    protocol = setup.protocol
    counts = np.bincount(catalogue.labels, minlength=len(catalogue.classes))
    classes = ", ".join(f"{c}: {n:,}" for c, n in zip(catalogue.classes, counts, strict=True))
    others = sorted({entry.row["protocol"] for entry in board.entries} - {board.protocol})
    sentences = [
        f"The {'simulated ' * setup.simulated}dataset {board.name} has {len(catalogue.labels):,} "
        f"images in {len(counts)} {'ordered ' * catalogue.ordered}classes ({classes}) and "
        f"{board.entries[0].row['groups']:,} groups ({setup.grouping}), read from the "
        f"{setup.channel} channel.",
        f"The protocol was {board.protocol}"
        + f" (for some configurations {'; '.join(others)})" * bool(others)
        + f", stratified by class, with seed {setup.seed}.",
        "No group spans training and test."
        if protocol.grouped
        else "The splits were UNGROUPED: a group can span training and test, inflating the scores.",
        "Classes were balanced by dropping images at random." * protocol.balance,
        "Everything was fitted on the training side alone, and an image's score is the mean of its "
        "samples' scores.",
        "Configurations are ranked by balanced accuracy per image, averaged over the folds; "
        f"chance is {board.chance:.1%}.",
        "The 95% intervals and the two-sided paired tests use Student's t with Nadeau and Bengio's "
        "correction for overlapping training sets; where the folds have no variance, they use "
        "binomial bounds and the sign test over the groups, and no score gets a higher lower bound "
        "than a perfect one would.",
        f"P-values have Holm's adjustment over {len(board.pairs):,} pairs, and intervals are not "
        "adjusted." * (len(board.pairs) > 1),
        "The best of several scores on the same folds is an optimistic estimate of its method's "
        "accuracy on new data." * (len(board.scored) > 1),
        f"This report was written by forensic-harness {version('forensic-harness')}.",
    ]
    return visible(" ".join(filter(None, sentences)))


def environment(board: Board) -> dict[str, str]:
    """The data's identity, and every library version and machine that computed a fold."""
    seen: dict[str, set[str]] = {}
    for entry in board.scored:
        for fold in entry.result.folds:
            for name, value in fold.environment.items():
                seen.setdefault(name, set()).add(value)
    setup = board.first.setup
    data = {"dataset digest": setup.dataset_digest, "dataset parameters": _params(setup.dataset)}
    found = data | {name: "; ".join(sorted(values)) for name, values in seen.items()}
    return {name: value for name, value in found.items() if value}


def configuration_rows(board: Board) -> list[dict[str, Any]]:
    rows = []
    for entry in board.entries:
        setup = entry.result.setup
        rows.append(
            {
                "rank": entry.place + 1,
                "configuration": entry.marked,
                "command": setup.command,
                "patcher_parameters": _params(setup.patcher),
                "method_parameters": _params(setup.method),
                "device": setup.device,
                "precision": setup.precision,
                "method_code": setup.method.code,
                "key": setup.key,
            }
        )
    return rows


def _params(part: Part) -> str:
    texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in part.params.items()}
    return ", ".join(f"{name}={text}" for name, text in texts.items())
