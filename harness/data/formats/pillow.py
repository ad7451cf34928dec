"""BMP, GIF and WebP, which have 8 bits a sample, through Pillow."""

import os
from collections.abc import Callable, Iterator
from typing import BinaryIO, cast

import numpy as np
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.ImageFile import ImageFile
from PIL.WebPImagePlugin import WebPImageFile

from harness.core.channel import Channel
from harness.data.colour import Colours, Piece, assemble, band_rows
from harness.data.header import Header, dots_per_inch, require_page, truncated, unsupported

# `Image.open` would apply Pillow's pixel limit, which can be lifted only for the whole process.
OPENERS: dict[bytes, Callable[[BinaryIO], ImageFile]] = {
    b"BM": BmpImageFile,
    b"GI": GifImageFile,
    b"RI": WebPImageFile,
}
MODES = {"1": "bilevel", "L": "grey", "P": "palette", "RGBA": "RGB+alpha"}


def headers(file: BinaryIO) -> list[Header]:
    return [_open(file)[1]]


def read(file: BinaryIO, channel: Channel, page: int) -> np.ndarray:
    require_page(page, 1)
    image, header = _open(file)
    if image.has_transparency_data:
        mode, colours = "RGBA", Colours("RGB", 255, alpha=3)
    elif channel == "grey":
        mode, colours = "L", Colours("grey", 255)  # Pillow's weights and rounding are ours.
    else:
        mode, colours = "RGB", Colours("RGB", 255)
    return assemble(_bands(image, header, mode), header, colours, channel)


def _open(file: BinaryIO) -> tuple[ImageFile, Header]:
    opener = OPENERS[file.read(2)]
    file.seek(0)
    image = opener(file)
    if opener is BmpImageFile and image.tile[0].codec_name == "raw":
        offset, (_, stride, _) = image.tile[0].offset, cast(tuple, image.tile[0].args)
        if file.seek(0, os.SEEK_END) < offset + stride * image.height:
            raise truncated()
    if getattr(image, "is_animated", False):
        raise unsupported(f"an animated {image.format}")
    dpi = dots_per_inch(*image.info.get("dpi", (0, 0)))
    mode = MODES.get(image.mode, image.mode)
    return image, Header(image.height, image.width, 8, str(image.format), mode, dpi)


def _bands(image: ImageFile, header: Header, mode: str) -> Iterator[Piece]:
    for top, bottom in band_rows(header):
        band = image.crop((0, top, header.width, bottom)).convert(mode)
        yield top, 0, np.atleast_3d(np.asarray(band))
