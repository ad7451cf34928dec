"""What `open-set` and `verification` measured, as flat rows: one an image, or one a pair."""

from typing import Any

import numpy as np

from harness.core.records import Catalogue, Fold
from harness.evaluation.decision import TIE, decide
from harness.evaluation.pairs import Pairs, compares_pairs


def trial_rows(fold: Fold, catalogue: Catalogue) -> list[dict[str, Any]]:
    columns = _pairs(fold, catalogue) if compares_pairs(fold) else _images(fold, catalogue)
    place = {"repeat": fold.repeat, "fold": fold.fold}
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    return [place | dict(zip(columns, row, strict=True)) for row in rows]


def _images(fold: Fold, catalogue: Catalogue) -> dict[str, Any]:
    classes, labels = np.array(catalogue.classes, object), catalogue.labels[fold.tested]
    distances, answers = fold.arrays["distances"], decide(fold.scores)
    return {
        "path": catalogue.names[fold.tested],
        "label": classes[labels],
        "withheld": np.isinf(distances[0, labels]),
        "distance": distances.min(axis=1),
        "predicted": np.where(answers == TIE, None, classes[answers]),
        "group": np.array(catalogue.group_names, object)[catalogue.groups[fold.tested]],
    }


def _pairs(fold: Fold, catalogue: Catalogue) -> dict[str, Any]:
    pairs, classes = Pairs.of([fold], catalogue), np.array(catalogue.classes, object)
    return {
        "first": catalogue.names[pairs.first],
        "second": catalogue.names[pairs.second],
        "same_source": pairs.same,
        "log10_lr": pairs.log10_lr,
        "similarity": pairs.similarity,
        "first_label": classes[catalogue.labels[pairs.first]],
        "second_label": classes[catalogue.labels[pairs.second]],
    }
