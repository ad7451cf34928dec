"""From stored samples to one plane of brightness, in integers, a band of rows at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from harness.core.channel import Channel
from harness.data.header import Header

BAND_PIXELS = 1 << 17
"""Small enough for the 32-bit temporaries to stay in the processor's cache."""

LUMA = (19595, 38470, 7471)
"""The weights of ITU-R BT.601 in 16 binary places. They sum to one, so grey RGB is unchanged."""

Piece = tuple[int, int, np.ndarray]
"""The top and left of some samples, and the samples as (rows, columns, components)."""


@dataclass(frozen=True)
class Colours:
    """What the components of a pixel mean."""

    model: Literal["grey", "inverted", "RGB", "CMYK", "palette"]
    peak: int
    """The largest value that a component, or a palette's entry, can take."""
    alpha: int | None = None
    """Which component is opacity."""
    premultiplied: bool = False
    palette: np.ndarray | None = None
    """(entries, 3)."""


def band_rows(header: Header) -> Iterator[tuple[int, int]]:
    """The top and bottom of each band."""
    step = max(1, BAND_PIXELS // header.width)
    return ((top, min(top + step, header.height)) for top in range(0, header.height, step))


def flatten(samples: np.ndarray, header: Header, colours: Colours, channel: Channel) -> np.ndarray:
    """The plane of a whole decoded image. Plain grey is not copied."""
    samples = samples.reshape(header.height, header.width, -1)
    if samples.shape[2] == 1 and colours.model == "grey" and colours.peak == 2**header.bits - 1:
        return np.ascontiguousarray(samples[:, :, 0], f"uint{header.bits}")
    return assemble([(0, 0, samples)], header, colours, channel)


def assemble(
    pieces: Iterable[Piece], header: Header, colours: Colours, channel: Channel
) -> np.ndarray:
    """The plane of an image that arrives in pieces. Tiles may overhang its edges."""
    plane = np.zeros((header.height, header.width), f"uint{header.bits}")
    full = 2**header.bits - 1
    for top, left, samples in pieces:
        target = plane[top : top + samples.shape[0], left : left + samples.shape[1]]
        samples = samples[: target.shape[0], : target.shape[1]]
        step = max(1, BAND_PIXELS // target.shape[1])
        for row in range(0, len(target), step):
            light = _light(samples[row : row + step], colours, channel)
            if colours.peak != full:
                light = _share(light, full, colours.peak)
            target[row : row + step] = light
    return plane


def _light(samples: np.ndarray, colours: Colours, channel: Channel) -> np.ndarray:
    """Brightness from 0 to the peak, as a viewer shows it on white paper."""
    peak = colours.peak
    if samples.dtype == bool:
        samples = samples.astype(np.uint8)
    if colours.palette is not None:
        light = _mix(colours.palette, channel)[samples[..., 0]]
    elif colours.model == "CMYK":
        light = _mix(_share(peak - samples[..., :3], peak - samples[..., 3:4], peak), channel)
    elif colours.model == "RGB":
        light = _mix(samples, channel)
    else:
        light = peak - samples[..., 0] if colours.model == "inverted" else samples[..., 0]
    if colours.alpha is None:
        return light
    alpha = samples[..., colours.alpha]
    covered = np.minimum(light, alpha) if colours.premultiplied else _share(light, alpha, peak)
    return covered + (peak - alpha)


def _mix(rgb: np.ndarray, channel: Channel) -> np.ndarray:
    if channel != "grey":
        return rgb[..., ("red", "green", "blue").index(channel)]
    total = np.full(rgb.shape[:-1], 1 << 15, np.uint32)
    for component, weight in enumerate(LUMA):
        total += np.multiply(rgb[..., component], weight, dtype=np.uint32)
    total >>= 16
    return total


def _share(values: np.ndarray, part: np.ndarray | int, whole: int) -> np.ndarray:
    """values x part / whole, rounded. Two 16-bit factors and the half just fit in 32 bits."""
    return (np.multiply(values, part, dtype=np.uint32) + whole // 2) // whole
