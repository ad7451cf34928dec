"""Line and scatter charts: depth against the SVM, accuracy against cost, learning curves."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from harness.analysis.board import Board, Entry
from harness.core.text import visible
from harness.report import drawing
from harness.report.boxplots import without
from harness.report.drawing import FAMILIES, FAMILY_NAMES, LINE, MUTED, SERIES, WIDTH, Plot

MOST_CURVES = 6
MOST_DEPTH_LINES = 4
HALF_LETTERS = 46
"""What fits in one of a legend's two columns."""
INSTANT = 1e-3
"""Faster fits are drawn at this many seconds, since a logarithmic axis has no zero."""


def charts(board: Board) -> Iterator[Plot]:
    by_depth: dict[str, list[Entry]] = {}
    for entry in board.scored:
        if entry.row["family"] == "cnn" and str(_depth(entry)).isdecimal():
            name = f"{without(entry, 'depth')} on {visible(entry.row['patcher'])}"
            by_depth.setdefault(name, []).append(entry)
    if by_depth:
        yield Plot(
            "depth",
            "Depth against the SVM",
            "Networks by depth, with 95% intervals, and the best SVMs that were run (dashed).",
            partial(_draw_depth, board, dict(list(by_depth.items())[:MOST_DEPTH_LINES])),
        )
    if len(board.scored) > 1:
        yield Plot(
            "cost",
            "Accuracy against cost",
            "Numbers are ranks. The line joins the configurations that nothing faster outscores.",
            partial(_draw_cost, board),
        )
    if learners := [e for e in board.scored if any("loss" in f.log.curves for f in e.result.folds)]:
        # The best of each method comes before a method's other patchers.
        best = {entry.row["method"]: entry.place for entry in reversed(learners)}
        shown = sorted(learners, key=lambda e: e.place != best[e.row["method"]])[:MOST_CURVES]
        cut = f" {len(shown)} of {len(learners)} networks; MLflow has every curve."
        yield Plot(
            "curves",
            "Learning curves",
            "Means over the folds: solid on the training samples, dashed on the validation share "
            "where there is one." + cut * (len(shown) < len(learners)),
            partial(_draw_curves, sorted(shown, key=lambda entry: entry.place)),
        )


def _depth(entry: Entry) -> str:
    return entry.result.setup.method.params.get("depth", "")


def _draw_depth(board: Board, by_depth: dict[str, list[Entry]]) -> Figure:
    svms = [e for e in board.scored if "svm" in e.result.setup.method.name][:3]
    top = 0.15 + LINE * ((len(by_depth) + len(svms) + 1) // 2)
    figure = drawing.canvas(top + 2.85)
    axes = drawing.panel(figure, 0.6, top, WIDTH - 0.8, 2.3)
    keys: list[tuple[Artist, str]] = []
    for i, (name, members) in enumerate(by_depth.items()):
        entries = sorted(members, key=lambda entry: int(_depth(entry)))
        x = [int(_depth(entry)) + 0.04 * (i - (len(by_depth) - 1) / 2) for entry in entries]
        score, low, high = (
            [100 * entry.row[f"balanced_accuracy{end}"] for entry in entries]
            for end in ("", "_low", "_high")
        )
        axes.vlines(x, low, high, SERIES[i], linewidth=0.8)
        (line,) = axes.plot(x, score, "o-", color=SERIES[i], markersize=4)
        unfinished = " [incomplete]" * any(entry.marks for entry in entries)
        keys.append((line, drawing.shorten(name, HALF_LETTERS) + unfinished))
    for entry, colour in zip(svms, SERIES[len(by_depth) :], strict=False):
        line = axes.axhline(100 * entry.score, color=colour, linestyle="--", linewidth=1.1)
        keys.append((line, drawing.label(entry, HALF_LETTERS)))
    depths = sorted({int(_depth(entry)) for members in by_depth.values() for entry in members})
    axes.set(xticks=depths, xlim=(depths[0] - 0.4, depths[-1] + 0.4))
    axes.set(xlabel="depth", ylabel="balanced accuracy (%)")
    axes.grid(axis="y")
    drawing.legend(figure, keys, 2)
    return figure


def _draw_cost(board: Board) -> Figure:
    figure = drawing.canvas(3.3)
    axes = drawing.panel(figure, 0.6, 0.3, WIDTH - 0.8, 2.45)
    x = np.array([max(entry.row["fit_seconds"], INSTANT) for entry in board.scored])
    y = np.array([100 * entry.score for entry in board.scored])
    colours = [FAMILIES[entry.row["family"]] for entry in board.scored]
    faces = ["white" if e.marks else c for e, c in zip(board.scored, colours, strict=True)]
    order = np.lexsort((-y, x))
    front = order[np.diff(np.maximum.accumulate(y[order]), prepend=-1) > 0]
    axes.step(x[front], y[front], where="post", color=MUTED, linewidth=0.7, zorder=1)
    axes.scatter(x, y, s=22, c=faces, edgecolors=colours, linewidths=1, zorder=2)
    axes.axhline(100 * board.chance, color=MUTED, linestyle="--", linewidth=0.8)
    decades = np.floor(np.log10(x.min() / 1.2)), np.ceil(np.log10(x.max() * 1.2))
    axes.set(xscale="log", xlim=10.0 ** np.array(decades))
    axes.set(xlabel="seconds to fit one fold", ylabel="balanced accuracy (%)")
    axes.margins(y=0.1)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid()
    _number_points(axes, np.column_stack([x, y]))
    keys = [(_dot(c, c), FAMILY_NAMES[f]) for f, c in FAMILIES.items() if c in colours]
    keys += [(_dot("white", MUTED), "incomplete")] * ("white" in faces)
    drawing.legend(figure, keys, len(keys))
    return figure


def _number_points(axes: Axes, points: np.ndarray) -> None:
    """Write each point's rank beside it, best first, wherever that covers nothing."""
    axes.autoscale_view()
    spots = axes.transData.transform(points) * 72 / axes.figure.dpi
    taken = spots
    for i, spot in enumerate(spots):
        for offset in ((-9, 0), (9, 0), (0, 8), (0, -8)):
            if not (abs(taken - spot - offset) < (8.5, 6.5)).all(axis=1).any():
                text = axes.annotate(str(i + 1), points[i], offset, textcoords="offset points")
                text.set(size=7, ha="center", va="center_baseline")
                taken = np.vstack([taken, spot + offset])
                break


def _dot(face: str, edge: str) -> Line2D:
    return Line2D([], [], linestyle="", marker="o", markersize=5, color=edge, markerfacecolor=face)


def _draw_curves(entries: Sequence[Entry]) -> Figure:
    top = 0.15 + LINE * ((len(entries) + 1) // 2)
    figure = drawing.canvas(top + 2.55)
    for i, (curve, scale, unit) in enumerate([("loss", 1, ""), ("accuracy", 100, " (%)")]):
        axes = drawing.panel(figure, 0.6 + i * 3.55, top, 2.85, 2)
        for entry, colour in zip(entries, SERIES, strict=False):
            for name, dashes in ((curve, "-"), (f"val_{curve}", "--")):
                if (mean := _mean_curve(entry, name)).size:
                    epochs, marker = np.arange(len(mean)) + 1, "o" * (len(mean) == 1)
                    axes.plot(epochs, scale * mean, marker + dashes, color=colour, linewidth=1.1)
        axes.set(xlabel="epoch", ylabel=curve + unit)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
    keys = [
        (Line2D([], [], color=colour), drawing.label(entry, HALF_LETTERS))
        for entry, colour in zip(entries, SERIES, strict=False)
    ]
    drawing.legend(figure, keys, 2)
    return figure


def _mean_curve(entry: Entry, name: str) -> np.ndarray:
    """Over the epochs that every fold reached."""
    curves = [fold.log.curves[name] for fold in entry.result.folds if name in fold.log.curves]
    return np.array([np.mean(epoch) for epoch in zip(*curves, strict=False)])
