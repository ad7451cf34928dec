"""Small previews for MLflow, drawn with Pillow: matplotlib would cost more than the delivery."""

import io
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from harness.tracking.entries import clip

BLUE, ORANGE, WHITE = (8, 81, 156), (217, 95, 2), (255, 255, 255)


def confusion_picture(counts: np.ndarray, classes: Sequence[str]) -> bytes:
    """Shaded by each cell's share of its true class. With many classes the numbers are left out."""
    size, left, top = len(classes), 190, 50
    cell = max(1, min(72, 960 // size))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shades = (255 + shares[..., None] * (np.array(BLUE) - 255)).astype(np.uint8)
    image = Image.new("RGB", (left + max(size * cell, 260) + 16, top + size * cell + 16), WHITE)
    image.paste(Image.fromarray(shades.repeat(cell, 0).repeat(cell, 1)), (left, top))
    draw = ImageDraw.Draw(image)
    _text(draw, left, 14, "Predicted class, summed over folds", "lm")
    _text(draw, left - 8, top - 12, "True class", "rm")
    middles = [cell * (i + 0.5) for i in range(size)] if cell >= 20 else []
    for i, middle in enumerate(middles):
        _text(draw, left - 8, top + middle, f"{clip(classes[i], 18)} ({i + 1})", "rm")
        _text(draw, left + middle, top - 12, str(i + 1))
        for j in np.flatnonzero(counts[i]) if cell >= 40 else []:
            ink = "white" if shares[i, j] > 0.55 else "black"
            _text(draw, left + middles[j], top + middle, str(counts[i, j]), ink=ink)
    return _png(image)


def curves_picture(curves: Mapping[str, Sequence[float]]) -> bytes:
    """A panel a quantity, with its `val_` twin in orange."""
    panels = list(dict.fromkeys(name.removeprefix("val_") for name in curves))[:6]
    image = Image.new("RGB", (400 * len(panels), 280), WHITE)
    draw = ImageDraw.Draw(image)
    for index, panel in enumerate(panels):
        left, right, top, bottom = 400 * index + 70, 400 * index + 380, 36, 240
        names = [name for name in (panel, f"val_{panel}") if name in curves]
        values = [y for name in names for y in curves[name] if np.isfinite(y)] or [0.0]
        low, high, epochs = min(values), max(values), max(len(curves[name]) for name in names)
        draw.rectangle((left, top, right, bottom), outline="grey")
        _text(draw, left - 6, top, f"{high:.3g}", "rm")
        _text(draw, left - 6, bottom, f"{low:.3g}", "rm")
        _text(draw, (left + right) / 2, bottom + 18, f"epochs 1 to {epochs}, mean over folds")
        for place, name in enumerate(names):
            ink = BLUE if name == panel else ORANGE
            line = [
                (
                    left + (right - left) * epoch / max(epochs - 1, 1),
                    bottom - (bottom - top) * (y - low) / (high - low or 1),
                )
                for epoch, y in enumerate(curves[name])
                if np.isfinite(y)
            ]
            draw.line(line, ink, 2)
            for end in line[-1:]:
                draw.circle(end, 3, ink)
            _text(draw, left + 155 * place, 18, clip(name, 20), "lm", ink)
    return _png(image)


@cache
def _font() -> ImageFont.FreeTypeFont:
    """The font that comes with matplotlib, which covers far more scripts than Pillow's own."""
    package = find_spec("matplotlib")
    assert package and package.origin
    path = Path(package.origin).with_name("mpl-data") / "fonts/ttf/DejaVuSans.ttf"
    return ImageFont.truetype(path, 13, layout_engine=ImageFont.Layout.BASIC)


def _text(
    draw: ImageDraw.ImageDraw,
    x: float,
    y: float,
    text: str,
    anchor: str = "mm",
    ink: str | tuple[int, int, int] = "black",
) -> None:
    draw.text((x, y), " ".join(text.split()), ink, _font(), anchor)


def _png(image: Image.Image) -> bytes:
    stream = io.BytesIO()
    image.save(stream, "PNG", compress_level=1)
    return stream.getvalue()
