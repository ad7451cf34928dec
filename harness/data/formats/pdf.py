"""Scanned PDFs, through qpdf: each page's embedded image. No page is ever rendered."""

import math
import mmap
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import BinaryIO

import numpy as np
import pikepdf

from harness.core.channel import Channel
from harness.data.colour import Piece, assemble, flatten
from harness.data.failures import each_page, naming_page
from harness.data.formats.pdf_access import exclusive
from harness.data.formats.pdf_image import Embedded, embedded
from harness.data.formats.pdf_page import scanned_strips
from harness.data.header import (
    Header,
    Unreadable,
    dots_per_inch,
    require_few_pages,
    require_page,
    truncated,
)


def headers(file: BinaryIO) -> list[Header | Unreadable]:
    _pdf, pages = _document(file)
    return each_page(lambda page: _scan(page)[0], pages)


def read(file: BinaryIO, channel: Channel, page: int) -> np.ndarray:
    _pdf, pages = _document(file)  # Its pages are valid only while it is held.
    require_page(page, len(pages))
    with naming_page(page):
        header, strips = _scan(pages[page])
        if len(strips) == 1:
            return flatten(strips[0].samples(), header, strips[0].colours, channel)
        return assemble(_pieces(strips), header, strips[0].colours, channel)


def _document(file: BinaryIO) -> tuple[pikepdf.Pdf, list[pikepdf.Page]]:
    stat = os.fstat(file.fileno())
    with exclusive():
        return _parsed(file.name, os.getpid(), stat.st_ino, stat.st_size, stat.st_ctime_ns)


@lru_cache(maxsize=8)
def _parsed(path: str, *identity: int) -> tuple[pikepdf.Pdf, list[pikepdf.Page]]:
    """Kept open, so that a file is parsed once for all its pages. Images stay on disk."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:  # noqa: PTH123
        # qpdf would recover what is left of a truncated file, without its last pages or changes.
        if contents.rfind(b"%%EOF") <= contents.rfind(b"endobj"):
            raise truncated()
    try:
        pdf = pikepdf.open(path, access_mode=pikepdf.AccessMode.stream)
    except pikepdf.PasswordError:
        raise Unreadable(
            "the PDF needs a password; make a copy without one, which keeps its images as they "
            "are: qpdf --decrypt --password=PASSWORD IN.pdf OUT.pdf"
        ) from None
    stated = int(pdf.Root.Pages.get("/Count", 0))
    require_few_pages(max(stated, len(pdf.pages)))
    if len(pdf.pages) < max(stated, 1):
        raise Unreadable(
            f"the PDF holds {len(pdf.pages):,} of its {stated:,} pages; "
            "copy it again from its source"
        )
    return pdf, list(pdf.pages)


def _scan(page: pikepdf.Page) -> tuple[Header, list[Embedded]]:
    with exclusive():
        placed = scanned_strips(page)
        # A blank strip may be drawn many times, and is held once.
        streams = {strip.image.objgen: strip.image for strip in placed}
        images = {key: embedded(stream) for key, stream in streams.items()}
        strips = [images[strip.image.objgen] for strip in placed]
        inches = float(page.obj.get("/UserUnit", 1)) / 72
    first = strips[0]
    if len({_kind(strip) for strip in strips}) > 1:
        raise Unreadable(
            "it is layered: its strips differ in their colours or compression; "
            "scan it again without compact or high-compression PDF (MRC)"
        )
    height = sum(strip.header.height for strip in strips)
    across = inches * math.hypot(placed[0].matrix.a, placed[0].matrix.b)
    down = inches * sum(math.hypot(strip.matrix.c, strip.matrix.d) for strip in placed)
    dpi = dots_per_inch(first.header.width / across, height / down)
    return replace(first.header, height=height, dpi=dpi), strips


def _kind(strip: Embedded) -> tuple:
    header, colours = strip.header, strip.colours
    palette = None if colours.palette is None else colours.palette.tobytes()
    return header.format, header.width, colours.mode, colours.peak, palette


def _pieces(strips: list[Embedded]) -> Iterator[Piece]:
    top = 0
    for strip in strips:
        yield top, 0, strip.samples()
        top += strip.header.height
