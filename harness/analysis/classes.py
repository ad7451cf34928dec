"""Each class's recall and precision over all folds, with intervals."""

from typing import Any

import numpy as np

from harness.analysis.inference import Interval, group_scores, score_interval
from harness.core.records import Result
from harness.evaluation.decision import answer_shares


def class_rows(result: Result) -> list[dict[str, Any]]:
    """A class that is never tested has no recall, and one that is never named no precision."""
    folds, catalogue = result.folds, result.catalogue
    tested = np.concatenate([fold.tested for fold in folds])
    labels, groups = catalogue.labels[tested], catalogue.groups[tested]
    fold_of = np.repeat(np.arange(len(folds)), [len(fold.tested) for fold in folds])
    shares = np.concatenate([answer_shares(fold.scores) for fold in folds])

    def mean(values: np.ndarray, weights: np.ndarray) -> Interval | tuple[None, None, None]:
        if not (kept := np.flatnonzero(weights)).size:
            return None, None, None
        return score_interval(
            group_scores(values[kept], weights[kept], groups[kept], fold_of[kept])
        )

    rows = []
    for index, name in enumerate(catalogue.classes):
        true, named = (labels == index).astype(float), shares[:, index]
        recall, recall_low, recall_high = mean(named, true)
        precision, precision_low, precision_high = mean(true, named)
        images = np.unique(tested[labels == index])
        rows.append(
            {
                "class": name,
                "recall": recall,
                "precision": precision,
                "images": len(images),
                "groups": len(np.unique(catalogue.groups[images])),
                "recall_low": recall_low,
                "recall_high": recall_high,
                "precision_low": precision_low,
                "precision_high": precision_high,
            }
        )
    return rows
