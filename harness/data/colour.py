"""From stored samples to planes of brightness, in integers, a band of rows at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from harness.core.channel import PRIMARIES, Channel
from harness.data.header import Header

BAND_PIXELS = 1 << 17
"""Small enough for the 32-bit temporaries to stay in the processor's cache."""

LUMA = (19595, 38470, 7471)
"""The weights of ITU-R BT.601 in 16 binary places. They sum to one, so grey RGB is unchanged."""

Piece = tuple[int, int, np.ndarray]
"""The top and left of some samples, and the samples as (rows, columns, components)."""
Model = Literal["grey", "inverted", "RGB", "CMYK", "palette"]
MODELS: dict[int, Model] = {1: "grey", 3: "RGB", 4: "CMYK"}
"""By the number of components, without opacity."""


@dataclass(frozen=True)
class Colours:
    """What the components of a pixel mean."""

    model: Model
    peak: int
    """The largest value that a component, or a palette's entry, can take."""
    alpha: int | None = None
    """Which component is opacity."""
    premultiplied: bool = False
    palette: np.ndarray | None = None
    """(entries, 3)."""

    @classmethod
    def of(cls, components: int, peak: int) -> "Colours":
        """Grey or RGB, followed by opacity if the components are even in number."""
        alpha = None if components % 2 else components - 1
        return cls("RGB" if components > 2 else "grey", peak, alpha)

    @property
    def bits(self) -> int:
        return 16 if self.peak > 255 else 8

    @property
    def mode(self) -> str:
        mode = "bilevel" if self.peak == 1 else self.model
        return mode if self.alpha is None else f"{mode}+alpha"


def band_rows(header: Header) -> Iterator[tuple[int, int]]:
    """The top and bottom of each band."""
    step = max(1, BAND_PIXELS // header.width)
    return ((top, min(top + step, header.height)) for top in range(0, header.height, step))


def flatten(samples: np.ndarray, header: Header, colours: Colours, channel: Channel) -> np.ndarray:
    """A channel of a whole decoded image. Plain grey is not copied."""
    samples = samples.reshape(header.height, header.width, -1)
    if samples.shape[2] == 1 and colours.model == "grey" and colours.peak == 2**header.bits - 1:
        return channel_of(np.ascontiguousarray(samples[:, :, 0], f"uint{header.bits}"), channel)
    return assemble([(0, 0, samples)], header, colours, channel)


def assemble(
    pieces: Iterable[Piece], header: Header, colours: Colours, channel: Channel
) -> np.ndarray:
    """A channel of an image that arrives in pieces. Tiles may overhang its edges."""
    wanted = PRIMARIES if channel == "colour" else (channel,)
    planes = np.zeros((len(wanted), header.height, header.width), f"uint{header.bits}")
    full = 2**header.bits - 1
    for top, left, samples in pieces:
        targets = planes[:, top : top + samples.shape[0], left : left + samples.shape[1]]
        _, height, width = targets.shape
        samples, step = samples[:height, :width], max(1, BAND_PIXELS // width)
        for row in range(0, height, step):
            for target, each in zip(targets, wanted, strict=True):
                light = _light(samples[row : row + step], colours, each)
                if colours.peak != full:
                    light = _share(light, full, colours.peak)
                target[row : row + step] = light
    return planes if channel == "colour" else planes[0]


def channel_of(image: np.ndarray, channel: Channel) -> np.ndarray:
    """A channel of an image of (height, width) or (3, height, width)."""
    if image.ndim == 2:
        return np.stack([image] * 3) if channel == "colour" else image
    if channel == "colour":
        return image
    return _mix(np.moveaxis(image, 0, -1), channel).astype(image.dtype, copy=False)


def has_colour(image: np.ndarray) -> bool:
    """False for one plane, and for three equal ones."""
    return image.ndim == 3 and not all(np.array_equal(image[0], plane) for plane in image[1:])


def is_image(array: np.ndarray) -> bool:
    """Whether it has a shape and a type that `read_image` can give."""
    shaped = array.ndim >= 2 and array.shape[:-2] in ((), (3,))
    return shaped and array.size > 0 and array.dtype in (np.uint8, np.uint16)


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
        return rgb[..., PRIMARIES.index(channel)]
    total = np.full(rgb.shape[:-1], 1 << 15, np.uint32)
    for component, weight in enumerate(LUMA):
        total += np.multiply(rgb[..., component], weight, dtype=np.uint32)
    total >>= 16
    return total


def _share(values: np.ndarray, part: np.ndarray | int, whole: int) -> np.ndarray:
    """values x part / whole, rounded. Two 16-bit factors and the half just fit in 32 bits."""
    return (np.multiply(values, part, dtype=np.uint32) + whole // 2) // whole
