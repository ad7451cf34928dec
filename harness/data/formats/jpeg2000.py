"""JPEG 2000, through OpenJPEG: Pillow would keep only 8 bits of deeper colour."""

import re
import struct
from typing import BinaryIO

import imagecodecs
import numpy as np

from harness.core.channel import Channel
from harness.data.colour import Colours, flatten
from harness.data.header import Header, require_page, truncated, unsupported

CODESTREAM = re.compile(rb"(?:\A|jp2c(?:.{8})?)\xff\x4f\xff\x51", re.DOTALL)
SIZE = struct.Struct(">4x4I16xH")
"""From the SIZ segment: the image's right, bottom, left and top, and its components."""
CMYK_BOX = re.compile(rb"colr\x01..\0\0\0\x0c", re.DOTALL)


def headers(file: BinaryIO) -> list[Header]:
    return [describe(file.read())[0]]


def read(file: BinaryIO, channel: Channel, page: int) -> np.ndarray:
    require_page(page, 1)
    data = file.read()
    header, colours = describe(data)
    return flatten(imagecodecs.jpeg2k_decode(data), header, colours, channel)


def describe(data: bytes) -> tuple[Header, Colours]:
    found = CODESTREAM.search(data)
    if found is None or data.find(b"\xff\xd9", found.end() + SIZE.size) < 0:
        raise truncated()
    right, bottom, left, top, count = SIZE.unpack_from(data, found.end())
    components = data[found.end() + SIZE.size :][: 3 * count]
    depth, boxes = components[0] + 1, data[: found.start()]
    if depth > 16 or count > 4 or len(set(components[::3])) > 1:
        raise unsupported("a JPEG 2000 of signed samples, mixed depths or over 16 bits")
    if set(components[1::3] + components[2::3]) != {1} or b"pclr" in boxes:
        raise unsupported("a JPEG 2000 with a palette or with subsampled components")
    if CMYK_BOX.search(boxes):
        colours = Colours("CMYK", 2**depth - 1)
    else:
        colours = Colours.of(count, 2**depth - 1)
    return Header(bottom - top, right - left, colours.bits, "JPEG 2000", colours.mode), colours
