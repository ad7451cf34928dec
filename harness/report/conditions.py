"""Tables and figures of the further conditions: degradations, learning curves and `--across`."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from harness.analysis.conditions import AcrossMatrix, Series, series_of
from harness.analysis.export import Best, Rows
from harness.analysis.ranking import Ranking
from harness.analysis.scores import Scores
from harness.core.text import visible
from harness.report import drawing
from harness.report.charts import HALF_LETTERS
from harness.report.columns import condition_text, percent_range
from harness.report.drawing import LINE, MUTED, SERIES, WIDTH, Plot
from harness.report.file_names import slug
from harness.report.tables import Cell, Matrix

TITLES = {"degradation": "Robustness", "curve": "Learning curve", "across": "Other conditions"}
CAPTIONS = {
    "degradation": "The same fitted folds, scored on degraded copies of their test images.",
    "curve": "The test images are the same at every level.",
    "across": "The same fitted folds, scored on the test images of each condition.",
}
MOST_MATRICES = 6
"""Of `--across`, that are drawn. The table has them all."""
KEY = "In per cent, with the 95% interval; a question mark stands for missing folds."


def condition_plots(ranking: Ranking) -> Iterator[Plot]:
    for series in series_of(ranking):
        title = _title(series)
        caption = f"{CAPTIONS[series.kind]} Bars are 95% intervals, and the dashed line is chance."
        yield Plot(slug(title).lower(), title, caption, partial(_draw, ranking, series))


def condition_tables(ranking: Ranking, matrices: Sequence[AcrossMatrix]) -> dict[str, Rows]:
    """By title. `matrices` are those of all rankings; each goes with its first one."""
    tables: dict[str, Rows] = {}
    if rows := [row for each in matrices if each.ranking is ranking for row in _across_rows(each)]:
        tables["Across matrix"] = rows
    return tables | {_title(series): _series_rows(series) for series in series_of(ranking)}


def across_plots(ranking: Ranking, matrices: Sequence[AcrossMatrix]) -> Iterator[Plot]:
    own = [matrix for matrix in matrices if matrix.ranking is ranking]
    for number, matrix in enumerate(own[:MOST_MATRICES], 1):
        cells = [[_cell(row.get(v)) for v in matrix.tested_on] for row in matrix.scores.values()]
        rows = [f"trained on {drawing.shorten(visible(value), 28)}" for value in matrix.scores]
        drawn = Matrix(rows, [drawing.shorten(visible(v), 8) for v in matrix.tested_on], cells)
        title = f"{drawing.shorten(matrix.name)}, tested on each {visible(matrix.column)}"
        caption = "A row is a training condition, and a column a test condition."
        draw = partial(drawn.draw, f"{title}: {drawing.score_axis(ranking)}")
        yield Plot(f"across-matrix-{number}", title, caption, draw)


def _title(series: Series) -> str:
    return f"{TITLES[series.kind]}: {series.axis}"


def _series_rows(series: Series) -> Rows:
    rows = [{series.axis: entry.marked_name} for entry in series.scores]
    for level, column in zip(series.levels, zip(*series.scores.values(), strict=True), strict=True):
        best = max(each.merit for each in column if each)
        for row, each in zip(rows, column, strict=True):
            text = _with_interval(each)
            row[level] = Best(text) if each and each.merit == best and len(rows) > 1 else text
    return rows


def _across_rows(matrix: AcrossMatrix) -> Rows:
    column = visible(matrix.column)
    return [
        {f"tested on {column}": f"{matrix.name}, trained on {visible(trained_on)}"}
        | {visible(value): _with_interval(row.get(value)) for value in matrix.tested_on}
        for trained_on, row in matrix.scores.items()
    ]


def _cell(scores: Scores | None) -> Cell:
    return Cell(condition_text(scores), strength=0.9 * scores.mean**2) if scores else Cell()


def _with_interval(scores: Scores | None) -> str:
    if scores is None:
        return "-"
    _, low, high = scores.interval()
    return f"{condition_text(scores)} ({percent_range(low, high)})"


def _draw(ranking: Ranking, series: Series) -> Figure:
    shown = list(series.scores.items())[: len(SERIES)]
    top = 0.15 + LINE * ((len(shown) + 1) // 2)
    figure = drawing.canvas(top + 2.85)
    axes = drawing.panel(figure, 0.6, top, WIDTH - 0.8, 2.3)
    keys: list[tuple[Artist, str]] = []
    for i, (entry, row) in enumerate(shown):
        places = np.flatnonzero([each is not None for each in row])
        x = places + 0.03 * (i - (len(shown) - 1) / 2)
        score, low, high = 100 * np.transpose([each.interval() for each in row if each])
        axes.vlines(x, low, high, SERIES[i], linewidth=0.8)
        style = "o" if series.kind == "across" else "o-"
        (line,) = axes.plot(x, score, style, color=SERIES[i], markersize=4)
        keys.append((line, drawing.label(entry, HALF_LETTERS)))
    axes.axhline(100 * ranking.chance, color=MUTED, linestyle="--", linewidth=0.8)
    axes.set_xticks(range(len(series.levels)), [drawing.shorten(v, 16) for v in series.levels])
    axes.set(xlim=(-0.4, len(series.levels) - 0.6), ylim=(0, 102))
    axes.set(xlabel=series.axis, ylabel=drawing.score_axis(ranking))
    axes.grid(axis="y")
    drawing.legend(figure, keys, 2)
    return figure
