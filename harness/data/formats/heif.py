"""HEIC and HEIF, through libheif."""

import re
from typing import BinaryIO

import numpy as np
import pillow_heif

from harness.core.channel import Channel
from harness.data.colour import MODELS, Colours, flatten
from harness.data.header import Header, require_page, unsupported

# pillow-heif always turns and mirrors as these boxes say, which would leave the sensor's grid.
ROTATION = re.compile(rb"\0\0\0\x09irot.", re.DOTALL)
MIRROR = re.compile(rb"\0\0\0\x09imir([\0\1])")


def headers(file: BinaryIO) -> list[Header]:
    return [_describe(image)[0] for image in _open(file)[0]]


def read(file: BinaryIO, channel: Channel, page: int) -> np.ndarray:
    images, mirrored_axes = _open(file)
    require_page(page, len(images))
    header, colours = _describe(images[page])
    return flatten(np.flip(np.asarray(images[page]), mirrored_axes), header, colours, channel)


def _open(file: BinaryIO) -> tuple[pillow_heif.HeifFile, tuple[int, ...]]:
    """The images, not turned, and the axes along which they will come mirrored."""
    data = ROTATION.sub(b"\0\0\0\x09irot\0", file.read())
    images = pillow_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    axes = tuple({ord(axis) for axis in MIRROR.findall(data)})
    if len(axes) > 1 or (axes and len(images) > 1):
        raise unsupported("a HEIF file of several mirrored images")
    return images, axes


def _describe(image: pillow_heif.HeifImage) -> tuple[Header, Colours]:
    peak, (width, height) = 2 ** image.info["bit_depth"] - 1, image.size
    count = 3 if image.mode.startswith("RGB") else 1
    alpha = count if image.has_alpha else None
    colours = Colours(MODELS[count], peak, alpha, image.premultiplied_alpha)
    return Header(height, width, colours.bits, "HEIF", colours.mode), colours
