"""A confusion matrix as a figure, for places that cannot show the report's table."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from harness.core.records import Result
from harness.core.text import visible
from harness.evaluation.metrics import confusion
from harness.report import drawing
from harness.report.drawing import INK, Plot

MOST_NAMED_CLASSES = 30
MOST_COUNTED_CLASSES = 12


def confusion_plot(result: Result) -> Plot:
    caption = "Summed over the folds, and shaded by each cell's share of its true class."
    return Plot("confusion", "Confusion matrix", caption, partial(_draw, result))


def _draw(result: Result) -> Figure:
    counts = np.sum([confusion(fold, result.catalogue) for fold in result.folds], axis=0)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure = drawing.canvas(5.8)
    axes = drawing.panel(figure, 2.0, 0.2, 4.2, 4.2)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    axes.set(xlabel="predicted class, summed over the folds", ylabel="true class")
    names = [drawing.shorten(visible(name), 20) for name in result.catalogue.classes]
    if len(names) <= MOST_NAMED_CLASSES:
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
        axes.set_yticks(range(len(names)), names)
    if len(names) <= MOST_COUNTED_CLASSES:
        for (row, column), count in np.ndenumerate(counts.round(1)):
            colour = "white" if shares[row, column] > 0.55 else INK
            axes.text(column, row, f"{count:,.10g}", color=colour, ha="center", va="center")
    return figure
