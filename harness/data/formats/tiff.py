"""TIFF and DNG, through tifffile, which gives the samples as stored."""

import mmap
import os
import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import BinaryIO

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, TIFF, TiffFile, TiffPage

from harness.core.channel import Channel
from harness.data.colour import Colours, Piece, assemble, band_rows, flatten
from harness.data.formats.counts import whole_counts
from harness.data.formats.jpeg_stream import tables_digest
from harness.data.formats.tiff_colours import RAW_MODES, colours_of, holds_counts, needs_rgb_decoder
from harness.data.header import (
    Header,
    Unreadable,
    dots_per_inch,
    require_few_pages,
    require_page,
    truncated,
    unsupported,
)

WHOLE_BYTES = 1 << 26
"""A larger page is converted as it is decoded, so that its samples are never all in memory."""
FAX = (COMPRESSION.CCITTRLE, COMPRESSION.CCITTFAX3, COMPRESSION.CCITTFAX4)
INCHES = {2: 1.0, 3: 2.54}
"""Resolution units in an inch, by the unit's code."""


def headers(file: BinaryIO) -> list[Header]:
    with _open(file) as tiff:
        return [_header(page, file) for page in _real_pages(tiff)]


def read(file: BinaryIO, channel: Channel, page: int) -> np.ndarray:
    with _open(file) as tiff:
        stored = _real_page(tiff, file, page)
        header, colours = _header(stored, file), colours_of(stored)
        if stored.compression in FAX or needs_rgb_decoder(stored):
            return flatten(_by_libtiff(file, stored), header, colours, channel)
        plain = stored.shaped[0] == 1 and not holds_counts(stored) and not _is_raw(stored)
        if stored.nbytes > WHOLE_BYTES and plain:
            return _by_pieces(stored, header, colours, channel)
        samples = stored.asarray(squeeze=False, maxworkers=1)[:, 0]
        samples = samples[0] if len(samples) == 1 else np.moveaxis(samples[..., 0], 0, -1)
        top, left, bottom, right = _active_area(stored)
        samples = samples[top:bottom, left:right]
        if holds_counts(stored):
            samples = whole_counts(samples)
        return flatten(samples, header, colours, channel)


def _open(file: BinaryIO) -> TiffFile:
    # These dialects would make tifffile guess at pages instead of reading their tags.
    return TiffFile(file, is_lsm=False, is_ndpi=False, is_scanimage=False)


@lru_cache(maxsize=64)
def _known_pages(*identity: int) -> list[int]:
    """A list to keep the indices of a file's real pages in, so that they are found only once."""
    return []


def _real_page(tiff: TiffFile, file: BinaryIO, page: int) -> TiffPage:
    stat = os.fstat(file.fileno())
    indices = _known_pages(stat.st_dev, stat.st_ino, stat.st_size, stat.st_ctime_ns)
    if indices and page and not tiff.pages.first.is_dng:
        require_page(page, len(indices))
        return tiff.pages[indices[page]].aspage()
    pages = _real_pages(tiff)
    indices[:] = [real.index for real in pages]
    require_page(page, len(pages))
    return pages[page]


def _real_pages(tiff: TiffFile) -> list[TiffPage]:
    """Every page but thumbnails and masks."""
    count = len(tiff.pages)
    require_few_pages(count)
    if not count or _chain_is_broken(tiff):
        raise truncated()
    pages = [page.aspage() for page in tiff.pages]
    if pages[0].is_dng:
        return _raw_pages(pages)
    if pages[0].is_reduced and pages[0].subifds:
        raise Unreadable(
            "its first image is a preview, as in a camera's raw file; "
            "give it the ending that the camera gave it, such as .nef or .arw"
        )
    if pages[0].is_imagej and (tiff.imagej_metadata or {}).get("images", 1) > count:
        raise unsupported("an ImageJ stack without a directory for each page")
    # Some writers mark their only image as reduced.
    return [page for page in pages if not (page.is_reduced or page.is_mask)] or pages[:1]


def _raw_pages(pages: list[TiffPage]) -> list[TiffPage]:
    """A DNG's raw image is its first, or lies below a preview."""
    below = [child.aspage() for page in pages for child in page.pages or ()]
    if raw := [page for page in pages + below if _is_raw(page) and not page.subfiletype]:
        return raw
    raise Unreadable("the DNG holds previews but no raw image; copy it again from its source")


def _is_raw(page: TiffPage) -> bool:
    return page.photometric in RAW_MODES


def _active_area(page: TiffPage) -> tuple[int, int, int, int]:
    """Top, left, bottom and right, without a sensor's masked border."""
    whole = 0, 0, page.imagelength, page.imagewidth
    return page.tags.valueof("ActiveArea", whole) if _is_raw(page) else whole


def _chain_is_broken(tiff: TiffFile) -> bool:
    """tifffile stops quietly at a link to a lost page, so check that the last link is empty."""
    if tiff.pages.next_page_offset is None:
        return True
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    return any(tiff.filehandle.read(tiff.tiff.offsetsize))


def _header(page: TiffPage, file: BinaryIO) -> Header:
    colours = colours_of(page)
    scale = INCHES.get(page.resolutionunit, 0.0) if "XResolution" in page.tags else 0.0
    dpi = dots_per_inch(*(dots * scale for dots in page.resolution)) if scale else None
    tables = ""
    if page.compression == COMPRESSION.JPEG:
        file.seek(page.dataoffsets[0])
        tables = tables_digest(page.jpegtables or file.read(min(page.databytecounts[0], 1 << 16)))
    top, left, bottom, right = _active_area(page)
    kind = "DNG" if _is_raw(page) else "TIFF"
    mode = RAW_MODES.get(page.photometric, colours.mode)
    header = Header(bottom - top, right - left, colours.bits, kind, mode, dpi, tables)
    _check_data(page)
    return header


def _check_data(page: TiffPage) -> None:
    known = page.compression in FAX or page.compression in TIFF.DECOMPRESSORS
    if not known:
        name = getattr(page.compression, "name", page.compression)
        raise unsupported(f"a TIFF with {name} compression")
    offsets, counts = np.array(page.dataoffsets), np.array(page.databytecounts)
    # tifffile would fill a missing strip or tile with black.
    if len(offsets) < np.prod(page.chunked) or not (offsets.all() and counts.all()):
        raise truncated()
    if (offsets + counts).max() > page.parent.filehandle.size:
        raise truncated()


def _by_libtiff(file: BinaryIO, page: TiffPage) -> np.ndarray:
    """tifffile's own fax decoder gives up partway down some valid pages, and leaves them white."""
    as_rgb = needs_rgb_decoder(page)
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as contents:
        # libtiff's RGB decoder would mirror the image as this tag says. The file is not changed.
        if orientation := page.tags.get("Orientation"):
            struct.pack_into(f"{page.parent.byteorder}H", contents, orientation.valueoffset, 1)
        return imagecodecs.tiff_decode(contents, index=page.index, asrgb=as_rgb)


def _by_pieces(page: TiffPage, header: Header, colours: Colours, channel: Channel) -> np.ndarray:
    pieces = _bands(page, header) if page.is_final else _segments(page)
    return assemble(pieces, header, colours, channel)


def _bands(page: TiffPage, header: Header) -> Iterator[Piece]:
    """Of uncompressed samples, which are often one strip."""
    file, dtype = page.parent.filehandle, f"{page.parent.byteorder}u{page.bitspersample // 8}"
    file.seek(page.dataoffsets[0])
    for top, bottom in band_rows(header):
        samples = file.read_array(dtype, (bottom - top) * header.width * page.samplesperpixel)
        yield top, 0, samples.reshape(bottom - top, header.width, -1)


def _segments(page: TiffPage) -> Iterator[Piece]:
    for samples, (_, _, top, left, _), _ in page.segments(maxworkers=1, buffersize=WHOLE_BYTES):
        if samples is None:
            raise truncated()
        yield top, left, samples[0]
