"""PNG, through libpng: Pillow would keep only 8 bits of 16-bit colour."""

import os
import struct
from typing import BinaryIO

import imagecodecs
import numpy as np

from harness.core.channel import Channel
from harness.data.colour import Colours, flatten
from harness.data.formats.markers import require_end
from harness.data.header import Header, dots_per_inch, require_page, truncated, unsupported

MODES = {0: "grey", 2: "RGB", 3: "palette", 4: "grey+alpha", 6: "RGB+alpha"}
END = b"IEND\xae\x42\x60\x82"


def headers(file: BinaryIO) -> list[Header]:
    file.seek(16)
    width, height, depth, colour = struct.unpack(">IIBB7x", _take(file, 17))
    dpi = None
    while (chunk := struct.unpack(">I4s", _take(file, 8)))[1] != b"IDAT":
        length, kind = chunk
        if kind == b"pHYs":
            across, down, metric = struct.unpack(">IIB4x", _take(file, length + 4))
            dpi = dots_per_inch(across * 0.0254, down * 0.0254) if metric else None
        elif kind == b"acTL":
            raise unsupported("an animated PNG")
        else:
            file.seek(length + 4, os.SEEK_CUR)
    require_end(file, END)
    mode = "bilevel" if (colour, depth) == (0, 1) else MODES[colour]
    return [Header(height, width, max(depth, 8), "PNG", mode, dpi)]


def read(file: BinaryIO, channel: Channel, page: int) -> np.ndarray:
    require_page(page, 1)
    [header] = headers(file)
    file.seek(0)
    # libpng expands palettes, depths under 8 bits and transparent colours.
    samples = imagecodecs.png_decode(file.read())
    count = samples.shape[2] if samples.ndim == 3 else 1
    return flatten(samples, header, Colours.of(count, 2**header.bits - 1), channel)


def _take(file: BinaryIO, count: int) -> bytes:
    data = file.read(count)
    if len(data) < count:
        raise truncated()
    return data
