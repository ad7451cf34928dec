"""A picture of what a patcher cuts: for each class, an image with its patches beside it."""

import io

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from harness.core.errors import InputError
from harness.core.text import visible
from harness.patches.layout import cut_image
from harness.planning.dataset import LoadedDataset
from harness.planning.patching import Patches
from harness.report.drawing import SERIES, STYLE, shorten

FORMATS = ("png", "pdf", "svg", "eps", "jpg", "jpeg", "tif", "tiff", "webp")
MOST_CLASSES = 12
MOST_PATCHES = 10
MOST_BOXES = 600


def draw_patches(data: LoadedDataset, patches: Patches, suffix: str) -> bytes:
    """The picture in the format that a file's ending stands for."""
    format = suffix.lower().removeprefix(".") or "png"
    if format not in FORMATS:
        raise InputError(f"--out cannot end in '{suffix}'. Use one of {', '.join(FORMATS)}.")
    stream = io.BytesIO()
    classes = data.catalogue.classes[:MOST_CLASSES]
    with rc_context(STYLE):
        figure = Figure(figsize=(13, 0.5 + 2 * len(classes)), layout="constrained")
        marks = " (simulated)" if data.simulated else ""
        figure.suptitle(visible(f"{patches.part.label} on {data.part.label}{marks}"), size=11)
        widths = [2] + [1] * MOST_PATCHES
        rows = figure.subplots(len(classes), len(widths), width_ratios=widths, squeeze=False)
        for label, (whole, *cells) in enumerate(rows):
            index = int(np.argmax(data.catalogue.labels == label))
            image, placed = data.pixels.pack.image(index), patches.layouts.of(index)
            small = image[:: max(1, max(image.shape) // 600), :: max(1, max(image.shape) // 600)]
            dark, light = np.percentile(small, [0.5, 99.5])
            whole.imshow(small, "gray", vmin=dark, vmax=light, extent=(0, *image.shape[::-1], 0))
            whole.set_title(shorten(visible(classes[label]), 30))
            corners, slots = placed.corners.reshape(-1, 2), placed.corners.shape[1]
            for number, (top, left) in enumerate(corners[:MOST_BOXES].tolist()):
                colour = SERIES[number % slots % 6]
                box = Rectangle((left, top), placed.width, placed.height, fill=False, color=colour)
                whole.add_patch(box)
            cut = cut_image(image, placed).reshape(-1, placed.height, placed.width)
            for cell, patch, (top, left) in zip(cells, cut, corners, strict=False):
                step = max(1, max(patch.shape) // 400)
                cell.imshow(patch[::step, ::step], "gray", vmin=dark, vmax=light)
                cell.set_title(f"top {top}, left {left}", size=6)
            for axes in (whole, *cells):
                axes.set_axis_off()
        figure.savefig(stream, format=format, dpi=110)
    return stream.getvalue()
