"""Each class's recall and precision, as tables and as a figure."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from harness.analysis.classes import class_rows
from harness.analysis.export import Rows
from harness.analysis.ranking import RankedResult, Ranking
from harness.core.text import visible
from harness.evaluation.metrics import withholds_classes
from harness.report import drawing
from harness.report.charts import HALF_LETTERS
from harness.report.columns import percent, percent_range
from harness.report.drawing import LETTER, LINE, SERIES, WIDTH, Plot

MOST_SHOWN = 3
MOST_DRAWN_CLASSES = 30
MEASURES = ("recall", "precision")


def class_tables(ranking: Ranking) -> list[tuple[RankedResult, list[dict[str, str]]]]:
    """For the best few, a row of texts for each class."""
    return [(entry, class_texts(class_rows(entry.result))) for entry in _shown(ranking)]


def class_texts(rows: Rows) -> list[dict[str, str]]:
    """Rounded, for a table."""
    table = []
    for row in rows:
        texts = {name: row[name] for name in ("configuration", "class") if name in row}
        for measure in MEASURES:
            low, high = row[f"{measure}_low"], row[f"{measure}_high"]
            texts[measure] = percent(row[measure])
            texts[f"{measure} interval"] = percent_range(low, high)
        table.append(texts)
    return table


def class_plots(ranking: Ranking) -> Iterator[Plot]:
    if shown := _shown(ranking):
        caption = "Over all folds, with 95% intervals."
        if len(ranking.first.catalogue.classes) > MOST_DRAWN_CLASSES:
            caption += f" The {MOST_DRAWN_CLASSES} classes with the lowest recall in the first."
        yield Plot("classes", "Recall and precision", caption, partial(_draw, shown))


def _shown(ranking: Ranking) -> list[RankedResult]:
    """The best few, leaving out controls where there is a method."""
    methods = [entry for entry in ranking.scored if entry.family != "control"] or ranking.scored
    return [entry for entry in methods[:MOST_SHOWN] if not withholds_classes(entry.result)]


def _draw(entries: Sequence[RankedResult]) -> Figure:
    tables = [class_rows(entry.result) for entry in entries]
    recalls = np.array([row["recall"] for row in tables[0]], float)
    drawn = np.sort(np.argsort(recalls, kind="stable")[:MOST_DRAWN_CLASSES])
    names = [drawing.shorten(visible(tables[0][i]["class"]), 28) for i in drawn]
    top, left = 0.15 + LINE * ((len(entries) + 1) // 2), 0.3 + LETTER * max(map(len, names))
    height = max(len(names) * (0.1 + 0.07 * len(entries)), 0.8)
    width = (WIDTH - left - 0.45) / 2
    figure = drawing.canvas(top + height + 0.6)
    places = np.arange(len(names))
    for column, measure in enumerate(MEASURES):
        axes = drawing.panel(figure, left + column * (width + 0.25), top, width, height)
        for i, rows in enumerate(tables):
            values = [[rows[c][measure + end] for c in drawn] for end in ("", "_low", "_high")]
            mean, low, high = 100 * np.array(values, float)
            y = places + 0.24 * (i - (len(tables) - 1) / 2)
            axes.hlines(y, low, high, SERIES[i], linewidth=0.8)
            axes.scatter(mean, y, s=11, color=SERIES[i], zorder=3)
        axes.hlines(places[1:] - 0.5, -2, 102, "#f0f2f5", linewidth=0.6, zorder=0)
        axes.set(xlim=(-2, 102), ylim=(len(names) - 0.5, -0.5), xlabel=f"{measure} (%)", yticks=[])
        axes.grid(axis="x")
    first = figure.axes[0]
    for place, name in enumerate(names):
        first.text(
            -0.02, place, name, ha="right", va="center", transform=first.get_yaxis_transform()
        )
    keys: list[tuple[Artist, str]] = [
        (Line2D([], [], color=colour, marker="o", markersize=3), drawing.label(e, HALF_LETTERS))
        for e, colour in zip(entries, SERIES, strict=False)
    ]
    drawing.legend(figure, keys, 2)
    return figure
