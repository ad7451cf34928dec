"""Figures drawn on an image: where patches are cut, and where defects were found."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from harness.analysis.ranking import RankedResult, Ranking
from harness.core.records import Catalogue
from harness.core.text import visible
from harness.report import drawing
from harness.report.drawing import LETTER, LINE, SERIES, WIDTH, Plot

MOST_PATCHERS = 18
MOST_MAPS = 3
MOST_DEFECTS = 1500
ALWAYS = -1
"""The onset of a defect that every class has."""

Box = tuple[int, int, int, int, int]


def maps(ranking: Ranking) -> Iterator[Plot]:
    whole_image = {(0, 0, *ranking.first.catalogue.preview_shape)}
    cut = {
        visible(setup.patcher.label): setup.boxes
        for setup in (entry.result.setup for entry in ranking.entries)
        if {box[:4] for box in setup.boxes} - whole_image
    }
    if cut:
        shown = dict(sorted(list(cut.items())[:MOST_PATCHERS]))
        caption = "On the first image, with a colour for each slot."
        if len(shown) < len(cut):
            caption += f" The best {len(shown)} of {len(cut)} patchers."
        draw = partial(_draw_patches, ranking.first.catalogue, shown)
        yield Plot("patches", "Where patches are cut", caption, draw)
    finders = [e for e in ranking.scored if any("defects" in f.log.tables for f in e.result.folds)]
    if finders:
        yield Plot(
            "defects",
            "Defect maps",
            "Found on the training side: a dot is a pixel and a line a column. The fewer folds "
            f"found one, the fainter it is. At most the {MOST_DEFECTS:,} commonest are drawn.",
            partial(_draw_defects, ranking.first.catalogue, finders[:MOST_MAPS]),
        )


def defect_rows(entry: RankedResult) -> list[dict[str, Any]]:
    """Each defect, with its usual onset and the share of folds that found it; commonest first."""
    onsets: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    for fold in entry.result.folds:
        if table := fold.log.tables.get("defects"):
            dated = table.get("dated", [True] * len(table["row"]))
            for i, place in enumerate(zip(table["row"], table["column"], strict=True)):
                onsets[place].append(table["onset"][i] if dated[i] else ALWAYS)
    return [
        {
            "row": row,
            "column": column,
            "onset": Counter(found).most_common(1)[0][0],
            "share_of_folds": min(len(found) / len(entry.result.folds), 1.0),
        }
        for (row, column), found in sorted(onsets.items(), key=lambda item: -len(item[1]))
    ]


def _panels(
    catalogue: Catalogue, titles: Sequence[str], most: int, top: float, fade: float
) -> tuple[Figure, list[Axes]]:
    """The preview once for each title, at most `most` to a row, in the image's own coordinates."""
    height, width = catalogue.preview_shape
    columns = min(len(titles), most)
    cell = WIDTH / columns
    scale = min((cell - 0.14) / width, 2.8 / height)
    wrapped = [fill(title, int(cell / LETTER)) for title in titles]
    head = 0.1 + 0.8 * LINE * max(title.count("\n") + 1 for title in wrapped)
    step = head + scale * height + 0.05
    figure = drawing.canvas(top + step * -(-len(titles) // columns) + 0.2)
    # Stretched, since raw frames are often nearly black.
    dark, light = np.percentile(catalogue.preview, [0.5, 99.5])
    grey = np.clip((catalogue.preview - dark) / max(light - dark, 1), 0, 1)
    # A few hundred pixels are all that a panel shows, and every panel embeds its own copy.
    every = max(round(max(grey.shape) / (110 * scale * max(height, width))), 1)
    backdrop = np.dstack([255 * (fade + (1 - fade) * grey[::every, ::every])] * 3).astype(np.uint8)
    panels = []
    for i, title in enumerate(wrapped):
        row, column = divmod(i, columns)
        left = cell * column + (cell - scale * width) / 2
        axes = drawing.panel(figure, left, top + head + step * row, scale * width, scale * height)
        axes.imshow(backdrop, extent=(0, width, height, 0), interpolation="none")
        axes.set_autoscale_on(False)
        axes.set_axis_off()
        axes.add_patch(Rectangle((0, 0), width, height, fill=False, color="#c5cbd6", clip_on=False))
        axes.set_title(title, size=7.5, y=1, pad=3)
        panels.append(axes)
    return figure, panels


def _draw_patches(catalogue: Catalogue, cut: dict[str, list[Box]]) -> Figure:
    titles = [drawing.shorten(name) for name in cut]
    figure, panels = _panels(catalogue, titles, 6 if len(cut) > 8 else 4, 0, fade=0.3)
    for axes, boxes in zip(panels, cut.values(), strict=True):
        corners = [[(x, y), (x + w, y), (x + w, y + h), (x, y + h)] for y, x, h, w, _ in boxes]
        colours = [SERIES[slot % 6] for *_, slot in boxes]
        faces = [(colour, 0.3) for colour in colours]
        axes.add_collection(PolyCollection(corners, facecolors=faces, edgecolors=colours, lw=0.6))
    return figure


def _draw_defects(catalogue: Catalogue, entries: Sequence[RankedResult]) -> Figure:
    found = [defect_rows(entry) for entry in entries]
    onsets = sorted({defect["onset"] for defects in found for defect in defects})
    shades = colormaps["plasma"](np.linspace(0.05, 0.7, len(onsets)))
    colours = {
        onset: (0.35, 0.38, 0.44) if onset == ALWAYS else tuple(shade[:3])
        for onset, shade in zip(onsets, shades, strict=True)
    }
    titles = [f"{drawing.label(e)}: {len(d):,} found" for e, d in zip(entries, found, strict=True)]
    top = 0.05 + LINE * -(-len(onsets) // 4)
    figure, panels = _panels(catalogue, titles, MOST_MAPS, top, fade=0.75)
    for axes, defects in zip(panels, found, strict=True):
        marks = [
            (
                d["column"] + 0.5,
                d["row"] + 0.5,
                (*colours[d["onset"]], 0.15 + 0.85 * d["share_of_folds"]),
            )
            for d in defects[:MOST_DEFECTS]
        ]
        if columns := [mark for mark in marks if mark[1] < 0]:
            x, _, tints = zip(*columns, strict=True)
            axes.vlines(x, 0, catalogue.preview_shape[0], tints, linewidth=0.7)
        if pixels := [mark for mark in marks if mark[1] >= 0]:
            x, y, tints = zip(*pixels, strict=True)
            axes.scatter(x, y, s=7, c=tints, linewidths=0)
    names = {i: f"from {visible(name)}" for i, name in enumerate(catalogue.classes)}
    names[ALWAYS] = "in every class"
    keys = [
        (Patch(color=colour), drawing.shorten(names.get(onset, f"from {onset}"), 26))
        for onset, colour in colours.items()
    ]
    if keys:
        drawing.legend(figure, keys, 4)
    return figure
