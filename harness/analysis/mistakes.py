"""The images that a method gets wrong, each once, with the most confident mistake first."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from harness.core.records import Catalogue, Fold
from harness.evaluation.decision import TIE, decide

COLUMNS = ("path", "label", "predicted", "margin", "times_wrong", "times_tested", "group")
"""What matters comes first, since MLflow's preview shows about four columns."""


class Mistake(NamedTuple):
    image: int
    predicted: int
    """Its commonest wrong answer, or `TIE`."""
    margin: float
    """The highest score minus that of the true class: the mean over its wrong answers."""
    times_wrong: int
    times_tested: int


def mistakes(folds: Sequence[Fold], catalogue: Catalogue) -> list[Mistake]:
    """A tie names no class, so it is a mistake too."""
    tested = np.concatenate([fold.tested for fold in folds])
    scores = np.concatenate([fold.scores for fold in folds])
    labels, answers = catalogue.labels[tested], decide(scores)
    margins = scores.max(axis=1) - scores[np.arange(len(tested)), labels]
    wrong = answers != labels
    images, owners, times_wrong = np.unique(tested[wrong], return_inverse=True, return_counts=True)
    margin = np.bincount(owners, margins[wrong]) / times_wrong
    # The last column counts the ties. Of equally common answers, the more confident one is taken.
    votes, confidence = np.zeros((2, len(images), len(catalogue.classes) + 1))
    np.add.at(votes, (owners, answers[wrong]), 1)
    np.add.at(confidence, (owners, answers[wrong]), margins[wrong])
    commonest = votes == votes.max(axis=1, keepdims=True)
    predicted = np.where(commonest, confidence, -1).argmax(axis=1)
    predicted[predicted == len(catalogue.classes)] = TIE
    order = np.lexsort((images, -times_wrong, -margin))
    columns = images, predicted, margin, times_wrong, np.bincount(tested)[images]
    return [Mistake(*row) for row in zip(*(c[order].tolist() for c in columns), strict=True)]


def mistake_row(mistake: Mistake, catalogue: Catalogue) -> dict[str, Any]:
    values = (
        str(catalogue.names[mistake.image]),
        catalogue.classes[catalogue.labels[mistake.image]],
        None if mistake.predicted == TIE else catalogue.classes[mistake.predicted],
        round(mistake.margin, 6),
        mistake.times_wrong,
        mistake.times_tested,
        catalogue.group_names[catalogue.groups[mistake.image]],
    )
    return dict(zip(COLUMNS, values, strict=True))


def mistake_rows(folds: Sequence[Fold], catalogue: Catalogue) -> list[dict[str, Any]]:
    return [mistake_row(each, catalogue) for each in mistakes(folds, catalogue)]
