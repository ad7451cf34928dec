"""The figures and tables of the protocols that withhold devices: ROC, DET and Tippett plots."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.special import ndtri

from harness.analysis.devices import device_rows
from harness.analysis.ranking import RankedResult, Ranking
from harness.core.text import visible
from harness.evaluation.likelihood_ratio import error_rates
from harness.evaluation.metrics import withholds_classes
from harness.evaluation.metrics.open_set import detection_curve
from harness.evaluation.pairs import Pairs, compares_pairs
from harness.report import drawing
from harness.report.drawing import LINE, MUTED, SERIES, WIDTH, Plot

MOST_LINES = 6
MOST_TIPPETT = 3
MOST_TABLES = 4
POINTS = 400
"""Of a curve, however many pairs it stands for."""
DET_TICKS = np.array([0.2, 1, 2, 5, 10, 20, 40, 60])
DEVICE_NOTES = {
    False: "Each device while it was withheld, in per cent: how well its images were told from "
    "those of known devices, and the known device to which most of them lay nearest.",
    True: "Misleading evidence, in per cent of each device's pairs: a likelihood ratio below 1 "
    "for two of its own images (missed), or above 1 for its image and another device's (false).",
}


def withheld_plots(ranking: Ranking) -> Iterator[Plot]:
    if not ranking.scored or not withholds_classes(ranking.first):
        return
    shown = ranking.scored[:MOST_LINES]
    if not compares_pairs(shown[0].result.folds[0]):
        caption = (
            "Images are rejected by their distance to the nearest known device. The area under a "
            "curve is its unknown AUROC, and the dashed line is chance."
        )
        yield Plot("roc", "Rejecting unknown devices", caption, partial(_draw_roc, shown))
        return
    caption = (
        "The two errors as the threshold on similarity moves, over the pairs of all folds. Lower "
        "and further left is better; a curve crosses the dashed line at its equal error rate."
    )
    yield Plot("det", "Detection error trade-off (DET)", caption, partial(_draw_det, shown))
    caption = (
        "The share of pairs whose likelihood ratio is at least this high: solid for one source, "
        "dashed for two. The steps at the ends are the bounds that the training side supports."
    )
    yield Plot("tippett", "Tippett plot", caption, partial(_draw_tippett, shown[:MOST_TIPPETT]))


def device_tables(ranking: Ranking) -> dict[str, Any] | None:
    """For the page: the best few configurations, each with its rows as text."""
    if not ranking.scored or not withholds_classes(ranking.first):
        return None
    shown = ranking.scored[:MOST_TABLES]
    return {
        "note": DEVICE_NOTES[compares_pairs(shown[0].result.folds[0])],
        "tables": [(entry, list(map(device_texts, device_rows(entry.result)))) for entry in shown],
    }


def device_texts(row: dict[str, Any]) -> dict[str, str]:
    return {
        name.replace("_", " ").replace("auroc", "AUROC"): (
            f"{100 * value:.1f}" if isinstance(value, float) else visible(value or "-")
        )
        for name, value in row.items()
    }


def _panel(entries: Sequence[RankedResult], width: float) -> tuple[Figure, Axes]:
    top = 0.15 + LINE * ((len(entries) + 1) // 2)
    figure = drawing.canvas(top + 3.55)
    axes = drawing.panel(figure, (WIDTH - width + 0.4) / 2, top, width, 3)
    axes.grid()
    keys = [
        (Line2D([], [], color=colour), drawing.label(entry, 46))
        for entry, colour in zip(entries, SERIES, strict=False)
    ]
    drawing.legend(figure, keys, 2)
    return figure, axes


def _draw_roc(entries: Sequence[RankedResult]) -> Figure:
    figure, axes = _panel(entries, 3)
    rejected = np.linspace(0, 1, POINTS)
    for entry, colour in zip(entries, SERIES, strict=False):
        detected = detection_curve(entry.result.folds, entry.result.catalogue, rejected)
        axes.plot(100 * rejected, 100 * detected, color=colour, linewidth=1.1)
    axes.plot([0, 100], [0, 100], "--", color=MUTED, linewidth=0.8)
    axes.set(xlim=(-1, 100), ylim=(0, 101), xlabel="images of known devices rejected (%)")
    axes.set_ylabel("images of unknown devices rejected (%)")
    return figure


def _draw_det(entries: Sequence[RankedResult]) -> Figure:
    figure, axes = _panel(entries, 3)
    limits = ndtri([0.001, 0.7])
    for entry, colour in zip(entries, SERIES, strict=False):
        pairs = Pairs.of(entry.result.folds, entry.result.catalogue)
        rates = error_rates(pairs.similarity, pairs.same, pairs.weights)
        # Rates beyond the axes are drawn at their edge, so that a perfect method shows too.
        x, y = ndtri(rates).clip(limits[0] + 0.02, limits[1] + 1)
        kept = np.unique(np.round((y - x) * POINTS / 8), return_index=True)[1]
        axes.plot(x[kept], y[kept], color=colour, linewidth=1.1)
    axes.plot(limits, limits, "--", color=MUTED, linewidth=0.8)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_ticks(ndtri(DET_TICKS / 100), [f"{tick:g}" for tick in DET_TICKS])
    axes.set(xlim=limits, ylim=limits, xlabel="false matches (%)", ylabel="missed matches (%)")
    return figure


def _draw_tippett(entries: Sequence[RankedResult]) -> Figure:
    figure, axes = _panel(entries, WIDTH - 0.8)
    every = [Pairs.of(entry.result.folds, entry.result.catalogue) for entry in entries]
    reach = 1.1 * max(np.abs(pairs.log10_lr).max() for pairs in every) + 0.1
    edges = np.linspace(-reach, reach, POINTS)
    for pairs, colour in zip(every, SERIES, strict=False):
        for kind, dashes in (pairs.where(pairs.same), "-"), (pairs.where(~pairs.same), "--"):
            held = np.histogram(kind.log10_lr, edges, weights=kind.weights)[0]
            at_least = 100 * held[::-1].cumsum()[::-1] / held.sum()
            axes.plot(edges[:-1], at_least, dashes, color=colour, linewidth=1.1)
    axes.axvline(0, color=MUTED, linewidth=0.8)
    axes.set(xlim=(-reach, reach), xlabel="log10 likelihood ratio")
    axes.set_ylabel("pairs with at least this ratio (%)")
    return figure
