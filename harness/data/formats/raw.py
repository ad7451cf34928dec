"""A camera's raw file, through LibRaw: the sensor's values, undeveloped."""

from typing import BinaryIO

import numpy as np
import rawpy

from harness.core.channel import Channel
from harness.data.colour import Colours, flatten
from harness.data.header import Header, Unreadable, require_page


def headers(file: BinaryIO) -> list[Header]:
    with _open(file) as raw:
        return [_header(raw.sizes.height, raw.sizes.width)]


def read(file: BinaryIO, channel: Channel, page: int) -> np.ndarray:
    require_page(page, 1)
    with _open(file) as raw:
        samples = raw.raw_image_visible.copy()  # LibRaw frees the original.
    colours = Colours("RGB" if samples.ndim == 3 else "grey", 65535)
    return flatten(samples, _header(*samples.shape[:2]), colours, channel)


def _open(file: BinaryIO) -> rawpy.RawPy:
    try:
        return rawpy.imread(file)
    except rawpy.LibRawFileUnsupportedError:
        raise Unreadable(
            "LibRaw does not know it as a raw file; convert it to DNG, or correct its ending"
        ) from None


def _header(height: int, width: int) -> Header:
    return Header(height, width, 16, "camera raw", "undeveloped")
