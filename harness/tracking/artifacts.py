"""The files of a run."""

from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np

from harness.analysis import mistakes
from harness.analysis.classes import class_rows
from harness.analysis.conditions import condition_rows
from harness.analysis.devices import device_rows
from harness.analysis.export import to_csv
from harness.analysis.predictions import prediction_columns
from harness.analysis.ranking import rankings
from harness.analysis.trials import trial_rows
from harness.core.records import Catalogue, Failure, Fold, Result
from harness.evaluation.metrics import fold_metrics, withholds_classes
from harness.evaluation.pairs import compares_pairs
from harness.evaluation.totals import mean_curves, summed_confusion, tally_counts
from harness.evaluation.withheld import has_withheld
from harness.tracking.text import safe_key

Rows = list[dict[str, Any]]
MOST_NUMBERED_CLASSES = 12
"""A larger confusion matrix is only shaded, since drawing every cell's number is slow."""


def fold_files(outcome: Fold | Failure, catalogue: Catalogue) -> dict[str, bytes]:
    if isinstance(outcome, Failure):
        return {"error.txt": _bytes(f"{outcome.error}\n\n{outcome.details}")}
    return _csv_files(_tables([outcome], catalogue))


def setup_file(result: Result) -> dict[str, bytes]:
    return {"setup.json": _bytes(result.setup.model_dump_json(indent=1, exclude={"boxes"}))}


def configuration_tables(result: Result) -> dict[str, bytes]:
    """The tables of all folds together."""
    folds, catalogue = result.folds, result.catalogue
    if not folds:
        return {}
    tables = _tables(folds, catalogue)
    tables["folds"] = [_fold_columns(fold) | fold_metrics(fold, result) for fold in folds]
    if withholds_classes(result):
        tables["devices"] = device_rows(result)
    else:
        tables["classes"] = class_rows(result)
        tables["mistakes"] = mistakes.mistake_rows(folds, catalogue)
    if further := condition_rows([result]):
        tables["conditions"] = further
    if curves := mean_curves(folds):
        epochs = enumerate(zip_longest(*(curve.tolist() for curve in curves.values())), 1)
        tables["curves"] = [{"epoch": n} | dict(zip(curves, ys, strict=True)) for n, ys in epochs]
    files = _csv_files(tables)
    if tables.get("mistakes") == []:
        files["mistakes.csv"] = _bytes(",".join(mistakes.COLUMNS) + "\n")
    return files


def figures(result: Result) -> dict[str, bytes]:
    """matplotlib is not thread-safe: call this only while the command waits for the mirror."""
    from harness.report.charts import draw_curves
    from harness.report.classes import class_plots
    from harness.report.conditions import condition_plots
    from harness.report.drawing import Plot
    from harness.report.tables import confusion_matrix
    from harness.report.tuning import tuning_plots
    from harness.report.withheld import withheld_plots

    [ranking] = rankings([result])
    plots = [*withheld_plots(ranking), *class_plots(ranking), *condition_plots(ranking)]
    if not withholds_classes(result):
        title = "Answers over all folds, as % of each true class (row)"
        numbers = len(result.catalogue.classes) <= MOST_NUMBERED_CLASSES
        draw = partial(confusion_matrix(ranking.entries[0]).draw, title, numbers)
        plots.append(Plot("confusion", title, "", draw))
    if names := [name.removeprefix("val_") for name in mean_curves(result.folds)]:
        draw = partial(draw_curves, ranking.scored, list(dict.fromkeys(names)))
        plots.append(Plot("curves", "Training curves", "", draw))
    plots += tuning_plots(ranking)
    return {f"{plot.name}.png": plot.render("png", ranking) for plot in plots}


def _answers(folds: Sequence[Fold], catalogue: Catalogue) -> dict[str, Rows]:
    if has_withheld(folds[0]):
        name = "pairs" if compares_pairs(folds[0]) else "predictions"
        return {name: [row for fold in folds for row in trial_rows(fold, catalogue)]}
    classes, matrix = catalogue.classes, summed_confusion(folds, catalogue)
    return {
        "predictions": [row for fold in folds for row in _predictions(fold, catalogue)],
        "confusion": [
            {"true": true} | {f"predicted {c}": n for c, n in zip(classes, row, strict=True)}
            for true, row in zip(classes, matrix.tolist(), strict=True)
        ],
    }


def _tables(folds: Sequence[Fold], catalogue: Catalogue) -> dict[str, Rows]:
    tables = _answers(folds, catalogue)
    for fold in folds:
        for name, columns in fold.log.tables.items():
            tables.setdefault(f"tables/{safe_key(name)}", []).extend(
                _fold_columns(fold) | dict(zip(columns, row, strict=True))
                for row in zip_longest(*map(np.atleast_1d, columns.values()))
            )
    for name, counts in tally_counts(folds).items():
        tables[f"tallies/{safe_key(name)}"] = [
            {"item": item, "folds": n, "share": n / len(folds)} for item, n in counts.most_common()
        ]
    return tables


def _predictions(fold: Fold, catalogue: Catalogue) -> Rows:
    columns = prediction_columns(fold, catalogue)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _fold_columns(fold: Fold) -> dict[str, Any]:
    return {"repeat": fold.repeat, "fold": fold.fold}


def _csv_files(tables: dict[str, Rows]) -> dict[str, bytes]:
    return {f"{name}.csv": _bytes(to_csv(rows)) for name, rows in tables.items()}


def _bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
