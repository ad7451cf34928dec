"""Box plots of the folds' scores: by configuration, and by patcher and branch mode."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.cbook import boxplot_stats
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from harness.analysis.ranking import RankedResult, Ranking
from harness.core.text import visible
from harness.evaluation.pairs import compares_pairs
from harness.planning.grid.tune import as_written
from harness.report import drawing
from harness.report.drawing import FAMILIES, FAMILY_NAMES, LETTER, MUTED, SERIES, WIDTH, Plot

MOST_BOXES = 20
MOST_PATCHER_ROWS = 40
READING = (
    "A box spans the middle half of the folds, with a bar at the median and whiskers to 1.5 times "
    "its length. The dashed line is chance."
)

Row = tuple[str, list[tuple[RankedResult, str]]]
"""A label, and its boxes with their colours."""


def box_plots(ranking: Ranking) -> Iterator[Plot]:
    if shown := ranking.top(MOST_BOXES):
        rows = [(drawing.label(e), [(e, FAMILIES[e.family])]) for e in shown]
        present = {entry.family for entry in shown}
        keys = {FAMILY_NAMES[f]: colour for f, colour in FAMILIES.items() if f in present}
        caption = READING
        if compares_pairs(shown[0].result.folds[0]):
            caption += " Here each fold has its own threshold, while the ranking has one for all."
        if len(shown) < len(ranking.scored):
            caption += f" The best {MOST_BOXES} and the controls."
        yield Plot("folds", "Scores of the folds", caption, partial(_draw, ranking, rows, keys))
    branched = [entry for entry in ranking.scored if "branches" in entry.result.setup.method.params]
    if len(branched) > 1:
        modes = sorted({_mode(entry) for entry in branched})
        keys = {mode: SERIES[i % len(SERIES)] for i, mode in enumerate(modes)}
        rows = _by_patcher(branched, keys)
        caption = f"Does the position of a patch matter? {READING}"
        if len(rows) > MOST_PATCHER_ROWS:
            caption += f" The best {MOST_PATCHER_ROWS} of {len(rows):,} rows."
        draw = partial(_draw, ranking, rows[:MOST_PATCHER_ROWS], keys)
        yield Plot("patchers", "Patchers and branch modes", caption, draw)


def label_without(entry: RankedResult, parameter: str) -> str:
    """The method's label, less one parameter. With a display name, its name in the ranking."""
    if entry.row["display_name"]:
        word = rf"\b{parameter}=[^,)]*"
        return re.sub(rf" \({word}\)|, {word}|{word}, ", "", entry.method_name)
    name, _, params = entry.row["method"].partition(":")
    kept = ",".join(p for p in params.split(",") if not p.startswith(f"{parameter}="))
    return visible(f"{name}:{kept}" if kept else name) + entry.result.setup.colour_mark


def _mode(entry: RankedResult) -> str:
    return f"branches={as_written(entry.result.setup.method.params['branches'])}"


def _by_patcher(entries: Sequence[RankedResult], colours: dict[str, str]) -> list[Row]:
    several = len({label_without(entry, "branches") for entry in entries}) > 1
    rows: dict[str, list[RankedResult]] = {}
    for entry in entries:
        name = visible(entry.row["patcher"])
        if several:
            name += f", {label_without(entry, 'branches')}"
        rows.setdefault(name, []).append(entry)
    return [
        (
            drawing.shorten(name) + drawing.status_mark(members),
            [(entry, colours[_mode(entry)]) for entry in sorted(members, key=_mode)],
        )
        for name, members in rows.items()
    ]


def _draw(ranking: Ranking, rows: Sequence[Row], keys: dict[str, str]) -> Figure:
    deepest = max(len(boxes) for _, boxes in rows)
    height = max(len(rows) * (0.1 + 0.11 * deepest), 0.9)
    left = 0.2 + LETTER * max(len(name) for name, _ in rows)
    figure = drawing.canvas(height + 0.85)
    axes = drawing.panel(figure, left, 0.3, WIDTH - left - 0.2, height)
    thick = 0.7 / deepest
    places, colours, stats = [], [], []
    for y, (name, boxes) in enumerate(rows):
        axes.text(-0.015, y, name, ha="right", va="center", transform=axes.get_yaxis_transform())
        for i, (entry, colour) in enumerate(boxes):
            places.append(y + thick * (i - (len(boxes) - 1) / 2))
            colours.append(colour)
            stats += boxplot_stats(100 * entry.scores.by_fold)
    # Collections: Axes.boxplot makes seven artists a box, and is several times slower.
    ys, half = np.array(places), 0.42 * thick
    low, q1, median, q3, high = (
        np.array([box[name] for box in stats]) for name in ("whislo", "q1", "med", "q3", "whishi")
    )
    corners = np.array([[q1, ys - half], [q3, ys - half], [q3, ys + half], [q1, ys + half]])
    axes.hlines([*ys, *ys], [*low, *q3], [*q1, *high], colours * 2, linewidth=0.8)
    faces = [(colour, 0.3) for colour in colours]
    outlines = list(corners.transpose(2, 0, 1))
    axes.add_collection(PolyCollection(outlines, facecolors=faces, edgecolors=colours, lw=0.8))
    axes.vlines(median, ys - half, ys + half, colours, linewidth=2)
    outside = [(x, ys[i], colours[i]) for i, box in enumerate(stats) for x in box["fliers"]]
    if outside:
        x, at, tints = zip(*outside, strict=True)
        axes.scatter(x, at, s=5, c=tints, linewidths=0)
    axes.hlines(np.arange(len(rows) - 1) + 0.5, -5, 105, "#f0f2f5", linewidth=0.6, zorder=0)
    axes.axvline(100 * ranking.chance, color=MUTED, linestyle="--", linewidth=0.8)
    lowest = min(100 * ranking.chance, *low, *(point[0] for point in outside))
    highest = 98.5
    if ranking.metric.lower_is_better:
        lowest, highest = 1.5, max(100 * ranking.chance, *high, *(point[0] for point in outside))
    axes.set(xlim=(lowest - 3, highest + 3), ylim=(len(rows) - 0.5, -0.5), yticks=[])
    axes.set_xlabel(drawing.score_axis(ranking))
    axes.grid(axis="x")
    patches = [(Patch(facecolor=(c, 0.3), edgecolor=c), name) for name, c in keys.items()]
    drawing.legend(figure, patches, len(keys))
    return figure
