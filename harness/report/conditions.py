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
from harness.report.tables import Cell, Matrix, column_letters

CAPTIONS = {
    "degradation": "The same fitted folds, scored on degraded copies of their test images.",
    "curve": "The test images are the same at every level.",
    "across": "The same fitted folds, scored on the test images of each condition.",
}
MOST_MATRICES = 6
"""Of `--across`, that are drawn. The table has them all."""
MOST_HEADING = 6
"""Characters that fit above a cell."""
KEY = "in per cent, with its 95% interval. A question mark means that folds are missing."


def condition_plots(ranking: Ranking) -> Iterator[Plot]:
    for series in series_of(ranking):
        title = series.title
        caption = f"{CAPTIONS[series.kind]} Bars are 95% intervals, and the dashed line is chance."
        yield Plot(slug(title).lower(), title, caption, partial(_draw, ranking, series))


def condition_tables(ranking: Ranking, matrices: Sequence[AcrossMatrix]) -> dict[str, Rows]:
    """By title. `matrices` are those of all rankings; each goes with its first one."""
    tables: dict[str, Rows] = {}
    if rows := [row for each in matrices if each.ranking is ranking for row in _across_rows(each)]:
        tables["Across matrix"] = rows
    return tables | {series.title: _series_rows(series) for series in series_of(ranking)}


def across_plots(ranking: Ranking, matrices: Sequence[AcrossMatrix]) -> Iterator[Plot]:
    own = [matrix for matrix in matrices if matrix.ranking is ranking]
    for number, matrix in enumerate(own[:MOST_MATRICES], 1):
        title = f"{drawing.shorten(matrix.name)}, tested on each {visible(matrix.column)}"
        caption = "A row is a training condition, and a column a test condition."
        draw = partial(_labelled_matrix(matrix).draw, f"{title}: {drawing.score_axis(ranking)}")
        yield Plot(f"across-matrix-{number}", title, caption, draw)


def _labelled_matrix(matrix: AcrossMatrix) -> Matrix:
    """Letters stand for values that are too long to head a column."""
    tested = matrix.tested_on
    cells = [[_cell(matrix.scores[row].get(v)) for v in tested] for row in matrix.trained_on]
    names = {v: drawing.shorten(visible(v), 28) for v in (*matrix.trained_on, *tested)}
    columns = [names[value] for value in tested]
    if max(map(len, columns)) > MOST_HEADING:
        columns = [column_letters(index) for index in range(len(tested))]
        names |= {v: f"{names[v]} ({letter})" for v, letter in zip(tested, columns, strict=True)}
    # A value that was only tested gets an empty row, which says what its letter stands for.
    others = [value for value in tested if value not in matrix.scores]
    rows = [f"trained on {names[value]}" for value in matrix.trained_on]
    rows += [f"only tested: {names[value]}" for value in others]
    return Matrix(rows, columns, cells + [[Cell()] * len(tested) for _ in others])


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
        | {visible(v): _with_interval(matrix.scores[trained_on].get(v)) for v in matrix.tested_on}
        for trained_on in matrix.trained_on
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
