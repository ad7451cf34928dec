"""FITS, through Astropy."""

import math
import os
from bisect import bisect_right
from itertools import accumulate
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from astropy.io import fits

from harness.core.channel import Channel
from harness.data.colour import Colours, flatten
from harness.data.formats.counts import whole_counts
from harness.data.header import (
    Header,
    Unreadable,
    require_few_pages,
    require_page,
    truncated,
)


class _Unit(NamedTuple):
    """A header and data unit that holds an image."""

    stored: Any
    planes: list[int]
    """The shape of the axes that count pages."""
    header: Header


def headers(file: BinaryIO) -> list[Header]:
    with fits.open(file, memmap=False) as opened:
        return [unit.header for unit in _units(opened, file) for _ in range(math.prod(unit.planes))]


def read(file: BinaryIO, channel: Channel, page: int) -> np.ndarray:
    with fits.open(file, memmap=False) as opened:
        units = _units(opened, file)
        starts = [0, *accumulate(math.prod(unit.planes) for unit in units)]
        require_page(page, starts[-1])
        number = bisect_right(starts, page) - 1
        stored, planes, header = units[number]
        index = map(int, np.unravel_index(page - starts[number], planes))
        samples = stored.section[(*index, ...)]
    if header.bits == 16:
        samples = whole_counts(samples)
    colours = Colours("RGB" if samples.ndim == 3 else "grey", 2**header.bits - 1)
    samples = np.moveaxis(samples.reshape(-1, header.height, header.width), 0, -1)
    return flatten(samples, header, colours, channel)


def _units(opened: fits.HDUList, file: BinaryIO) -> list[_Unit]:
    """Three planes are red, green and blue, as cameras write them. Other planes are pages."""
    units = []
    for unit in opened:
        place = unit.fileinfo()
        # Some writers leave out the padding to a whole block.
        needed = min(unit.size, place["datSpan"])
        if place["datLoc"] + needed > os.fstat(file.fileno()).st_size:
            raise truncated()
        if not unit.is_image or len(unit.shape) < 2:
            continue
        *planes, height, width = unit.shape
        mode = "RGB" if planes == [3] else "grey"
        stored = [unit.header.get(*card) for card in [("BITPIX", 0), ("BZERO", 0), ("BSCALE", 1)]]
        header = Header(height, width, 8 if stored == [8, 0, 1] else 16, "FITS", mode)
        units.append(_Unit(unit, [] if mode == "RGB" else planes, header))
    require_few_pages(sum(math.prod(unit.planes) for unit in units))
    if not units:
        raise Unreadable("the FITS file holds no image, only tables or spectra; remove it")
    return units
