"""A fold's out-of-fold scores as the columns of a table."""

from typing import Any

from harness.core.records import Catalogue, Fold
from harness.evaluation.decision import TIE, decide


def prediction_columns(fold: Fold, catalogue: Catalogue) -> dict[str, list[Any]]:
    """A value for each tested image. A tie predicts None."""
    classes, groups, tested = catalogue.classes, catalogue.group_names, fold.tested
    return {
        "path": catalogue.names[tested].tolist(),
        "label": [classes[i] for i in catalogue.labels[tested].tolist()],
        "predicted": [None if i == TIE else classes[i] for i in decide(fold.scores).tolist()],
        "group": [groups[i] for i in catalogue.groups[tested].tolist()],
        "repeat": [fold.repeat] * len(tested),
        "fold": [fold.fold] * len(tested),
    } | {f"score {c}": scores for c, scores in zip(classes, fold.scores.T.tolist(), strict=True)}
