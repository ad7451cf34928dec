"""JPEG files, and the first picture of an MPO file, through libjpeg-turbo."""

from io import BytesIO
from typing import BinaryIO

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from harness.core.channel import Channel
from harness.data.colour import MODELS, Colours, flatten
from harness.data.formats.jpeg_stream import JpegStream, tables_digest
from harness.data.header import Header, dots_per_inch, require_page


def headers(file: BinaryIO) -> list[Header]:
    stream = JpegStream.parse(file.read())
    # Pillow finds the resolution in JFIF or Exif, but opens only 8-bit files.
    info = JpegImageFile(BytesIO(stream.data)).info if stream.depth == 8 else {}
    header = _header(stream, dots_per_inch(*info.get("dpi", (0, 0))))
    if not stream.has_end:
        stream.samples()
    return [header]


def read(file: BinaryIO, channel: Channel, page: int) -> np.ndarray:
    require_page(page, 1)
    stream = JpegStream.parse(file.read())
    header, colours, samples = _header(stream), _colours(stream), stream.samples()
    if colours.model == "CMYK":  # Files follow Photoshop, which stores the inks inverted.
        np.subtract(colours.peak, samples, out=samples)
    return flatten(samples, header, colours, channel)


def _colours(stream: JpegStream) -> Colours:
    return Colours(MODELS[stream.components], 2**stream.depth - 1)


def _header(stream: JpegStream, dpi: tuple[float, float] | None = None) -> Header:
    colours, tables = _colours(stream), tables_digest(stream.data)
    return Header(stream.height, stream.width, colours.bits, "JPEG", colours.mode, dpi, tables)
