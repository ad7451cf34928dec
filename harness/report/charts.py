"""Line and scatter charts: depth against the baselines, accuracy against cost, learning curves."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from harness.analysis.ranking import RankedResult, Ranking
from harness.core.text import visible
from harness.evaluation.totals import mean_curves
from harness.report import drawing
from harness.report.boxplots import label_without
from harness.report.drawing import FAMILIES, FAMILY_NAMES, LINE, MUTED, SERIES, WIDTH, Plot

MOST_CURVES = 6
MOST_NUMBERED = 40
MOST_DEPTH_LINES = 4
HALF_LETTERS = 46
"""What fits in one of a legend's two columns."""
INSTANT = 1e-3
"""Faster fits are drawn at this many seconds, since a logarithmic axis has no zero."""


def charts(ranking: Ranking) -> Iterator[Plot]:
    by_depth: dict[str, list[RankedResult]] = {}
    for entry in ranking.scored:
        if entry.family == "cnn" and str(_depth(entry)).isdecimal():
            name = f"{label_without(entry, 'depth')} on {visible(entry.row['patcher'])}"
            by_depth.setdefault(name, []).append(entry)
    if by_depth:
        yield Plot(
            "depth",
            "Depth against the baselines",
            "Networks by depth, with 95% intervals, and the best baselines that were run (dashed).",
            partial(_draw_depth, ranking, dict(list(by_depth.items())[:MOST_DEPTH_LINES])),
        )
    if len(ranking.scored) > 1:
        yield Plot(
            "cost",
            "Accuracy against cost",
            "Numbers are ranks. The line joins the configurations that nothing faster outscores.",
            partial(_draw_cost, ranking),
        )
    if networks := [e for e in ranking.scored if _has_curves(e)]:
        # The best of each method comes before a method's other patchers.
        best = {entry.row["method"]: entry for entry in reversed(networks)}
        shown = sorted(networks, key=lambda e: e is not best[e.row["method"]])[:MOST_CURVES]
        caption = (
            "Means over the folds: solid on the training samples, dashed on the validation share "
            "where there is one."
        )
        if len(shown) < len(networks):
            caption += f" {len(shown)} of {len(networks)} networks; MLflow has every curve."
        draw = partial(draw_curves, sorted(shown, key=lambda entry: entry.rank))
        yield Plot("curves", "Training curves", caption, draw)


def _has_curves(entry: RankedResult) -> bool:
    return any("loss" in fold.log.curves for fold in entry.result.folds)


def _depth(entry: RankedResult) -> str:
    return entry.result.setup.method.params.get("depth", "")


def _draw_depth(ranking: Ranking, by_depth: dict[str, list[RankedResult]]) -> Figure:
    baselines = [entry for entry in ranking.scored if entry.family == "baseline"][:3]
    top = 0.15 + LINE * ((len(by_depth) + len(baselines) + 1) // 2)
    figure = drawing.canvas(top + 2.85)
    axes = drawing.panel(figure, 0.6, top, WIDTH - 0.8, 2.3)
    keys: list[tuple[Artist, str]] = []
    for i, (name, members) in enumerate(by_depth.items()):
        entries = sorted(members, key=lambda entry: int(_depth(entry)))
        x = [int(_depth(entry)) + 0.04 * (i - (len(by_depth) - 1) / 2) for entry in entries]
        score, low, high = 100 * np.transpose([entry.interval for entry in entries])
        axes.vlines(x, low, high, SERIES[i], linewidth=0.8)
        (line,) = axes.plot(x, score, "o-", color=SERIES[i], markersize=4)
        keys.append((line, drawing.shorten(name, HALF_LETTERS) + drawing.status_mark(entries)))
    for entry, colour in zip(baselines, SERIES[len(by_depth) :], strict=False):
        line = axes.axhline(100 * entry.score, color=colour, linestyle="--", linewidth=1.1)
        keys.append((line, drawing.label(entry, HALF_LETTERS)))
    depths = sorted({int(_depth(entry)) for members in by_depth.values() for entry in members})
    axes.set(xticks=depths, xlim=(depths[0] - 0.4, depths[-1] + 0.4))
    axes.set(xlabel="depth", ylabel=drawing.score_axis(ranking))
    axes.grid(axis="y")
    drawing.legend(figure, keys, 2)
    return figure


def _draw_cost(ranking: Ranking) -> Figure:
    figure = drawing.canvas(3.3)
    axes = drawing.panel(figure, 0.6, 0.3, WIDTH - 0.8, 2.45)
    x = np.array([max(entry.row["fit_seconds"], INSTANT) for entry in ranking.scored])
    y = np.array([100 * entry.score for entry in ranking.scored])
    colours = [FAMILIES[entry.family] for entry in ranking.scored]
    faces = ["white" if e.marks else c for e, c in zip(ranking.scored, colours, strict=True)]
    merit = ranking.metric.sign * y
    order = np.lexsort((-merit, x))
    front = order[np.diff(np.maximum.accumulate(merit[order]), prepend=-np.inf) > 0]
    axes.step(x[front], y[front], where="post", color=MUTED, linewidth=0.7, zorder=1)
    axes.scatter(x, y, s=22, c=faces, edgecolors=colours, linewidths=1, zorder=2)
    axes.axhline(100 * ranking.chance, color=MUTED, linestyle="--", linewidth=0.8)
    decades = np.floor(np.log10(x.min() / 1.2)), np.ceil(np.log10(x.max() * 1.2))
    axes.set(xscale="log", xlim=10.0 ** np.array(decades))
    axes.set(xlabel="seconds to fit one fold", ylabel=drawing.score_axis(ranking))
    axes.margins(y=0.1)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid()
    _number_points(axes, np.column_stack([x, y]))
    keys = [(_dot(c, c), FAMILY_NAMES[f]) for f, c in FAMILIES.items() if c in colours]
    if "white" in faces:
        keys.append((_dot("white", MUTED), "not every fold"))
    drawing.legend(figure, keys, len(keys))
    return figure


def _number_points(axes: Axes, points: np.ndarray) -> None:
    """Write each point's rank beside it, best first, wherever that covers nothing."""
    axes.autoscale_view()
    spots = axes.transData.transform(points) * 72 / axes.figure.dpi
    taken = spots
    for i, spot in enumerate(spots[:MOST_NUMBERED]):
        for offset in ((-9, 0), (9, 0), (0, 8), (0, -8)):
            if not (abs(taken - spot - offset) < (8.5, 6.5)).all(axis=1).any():
                text = axes.annotate(str(i + 1), points[i], offset, textcoords="offset points")
                text.set(size=7, ha="center", va="center_baseline")
                taken = np.vstack([taken, spot + offset])
                break


def _dot(face: str, edge: str) -> Line2D:
    return Line2D([], [], linestyle="", marker="o", markersize=5, color=edge, markerfacecolor=face)


def draw_curves(
    entries: Sequence[RankedResult], names: Sequence[str] = ("loss", "accuracy")
) -> Figure:
    """A panel for each of two curves at most."""
    top = 0.15 + LINE * ((len(entries) + 1) // 2)
    figure = drawing.canvas(top + 2.55)
    curves = [mean_curves(entry.result.folds) for entry in entries]
    for i, curve in enumerate(names[:2]):
        scale, unit = (100, " (%)") if curve == "accuracy" else (1, "")
        axes = drawing.panel(figure, 0.6 + i * 3.55, top, 2.85, 2)
        for means, colour in zip(curves, SERIES, strict=False):
            for name, dashes in ((curve, "-"), (f"val_{curve}", "--")):
                if (mean := means.get(name)) is not None:
                    epochs, marker = np.arange(len(mean)) + 1, "o" if len(mean) == 1 else ""
                    axes.plot(epochs, scale * mean, marker + dashes, color=colour, linewidth=1.1)
        axes.set(xlabel="epoch", ylabel=drawing.shorten(visible(curve), 30) + unit)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
    keys = [
        (Line2D([], [], color=colour), drawing.label(entry, HALF_LETTERS))
        for entry, colour in zip(entries, SERIES, strict=False)
    ]
    drawing.legend(figure, keys, 2)
    return figure
