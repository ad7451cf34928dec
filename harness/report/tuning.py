"""What tuning chose in each fold: a table and a figure."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from harness.analysis.ranking import RankedResult, Ranking
from harness.core.records import Fold
from harness.core.text import visible
from harness.evaluation.tuning import TABLE
from harness.report import drawing
from harness.report.drawing import LETTER, LINE, MUTED, SERIES, WIDTH, Plot

MOST_CONFIGURATIONS = 6
MOST_CANDIDATES = 12
"""In the figure, of one configuration. The table has them all."""
CAPTION = (
    "Each dot is a fold: the balanced accuracy of those values on grouped inner folds of its "
    "training side. The test side had no part in the choice. These scores served to choose, so "
    "quote the ranking's."
)


def tuning_rows(folds: Sequence[Fold]) -> list[dict[str, Any]]:
    """For each candidate, how often it was chosen and its mean inner score."""
    labels, scores, chosen = _choices(folds)
    rows = []
    for label, inner, won in zip(labels, scores, chosen, strict=True):
        finished = inner[~np.isnan(inner)]
        rows.append(
            {
                "candidate": label,
                "folds_chosen": int(won.sum()),
                "inner_balanced_accuracy": float(finished.mean()) if len(finished) else None,
                "folds_diverged": len(inner) - len(finished),
            }
        )
    return rows


def tuning_plots(ranking: Ranking) -> Iterator[Plot]:
    if tuned := [entry for entry in ranking.scored if tuning_rows(entry.result.folds)]:
        caption = CAPTION
        longest = max(len(tuning_rows(entry.result.folds)) for entry in tuned)
        if len(tuned) > MOST_CONFIGURATIONS or longest > MOST_CANDIDATES:
            caption += " Only the best are drawn; the table has them all."
        draw = partial(_draw, tuned[:MOST_CONFIGURATIONS])
        yield Plot("tuning", "Tuned parameters", caption, draw)


def _choices(folds: Sequence[Fold]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The candidates; their inner scores, NaN where one diverged, and whether each was chosen.

    Both arrays are (candidates, folds).
    """
    tables = [fold.log.tables[TABLE] for fold in folds if TABLE in fold.log.tables]
    scores = np.array([table["inner_balanced_accuracy"] for table in tables], float)
    chosen = np.array([table["chosen"] for table in tables], bool)
    return tables[0]["candidate"] if tables else [], scores.T, chosen.T


def _draw(entries: Sequence[RankedResult]) -> Figure:
    headings: dict[int, str] = {}
    lines: dict[int, tuple[str, np.ndarray, np.ndarray]] = {}
    for entry in entries:
        labels, scores, chosen = _choices(entry.result.folds)
        headings[len(headings) + len(lines)] = drawing.label(entry, 100)
        best = np.lexsort((-np.nansum(scores, axis=1), -chosen.sum(axis=1)))[:MOST_CANDIDATES]
        for i in sorted(best):
            name = drawing.shorten(visible(labels[i]), 40)
            lines[len(headings) + len(lines)] = (name, 100 * scores[i], chosen[i])
    count, left = len(headings) + len(lines), 0.3 + LETTER * max(len(x[0]) for x in lines.values())
    height = 1.3 * LINE * count
    figure = drawing.canvas(height + 0.9)
    axes = drawing.panel(figure, left, 0.3, WIDTH - left - 1.2, height)
    beside = axes.get_yaxis_transform()
    for y, heading in headings.items():
        axes.text(0.01, y, heading, transform=beside, va="center", weight="bold")
    for y, (_, scores, chosen) in lines.items():
        heights = y + np.linspace(-0.3, 0.3, len(scores) + 2)[1:-1]
        colours = [SERIES[0] if won else MUTED for won in chosen]
        faces = [SERIES[0] if won else "none" for won in chosen]
        axes.scatter(scores, heights, s=14, facecolors=faces, edgecolors=colours, linewidths=0.7)
        outcome = f"chosen {chosen.sum()} of {len(chosen)}"
        if np.isnan(scores).all():
            outcome = "diverged"
        axes.text(1.02, y, outcome, transform=beside, va="center")
    axes.set_yticks(list(lines), [name for name, _, _ in lines.values()])
    axes.set(ylim=(count - 0.4, -0.6), xlabel="balanced accuracy on the inner folds (%)")
    axes.grid(axis="x")
    dot = partial(Line2D, [], [], linestyle="", marker="o", markersize=4)
    keys = [(dot(color=SERIES[0]), "chosen"), (dot(color=MUTED, fillstyle="none"), "not chosen")]
    drawing.legend(figure, keys, 2)
    return figure
