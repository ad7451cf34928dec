"""Image files as the methods see them: on the stored grid, at the stored depth."""

import logging
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from os import PathLike, fspath
from os.path import splitext
from typing import TYPE_CHECKING, BinaryIO, Protocol

import numpy as np

from harness.core.channel import Channel, channel_named
from harness.core.errors import InputError, bullets
from harness.data.failures import explained
from harness.data.header import Header as Header
from harness.data.header import Unreadable, unsupported
from harness.data.suffixes import RAW

if TYPE_CHECKING:  # The pixel cache's key follows import statements, and must cover every reader.
    from harness.data.formats import fits, heif, jpeg, jpeg2000, pdf, pillow, png, pnm, raw, tiff

    READERS: "list[Reader]" = [fits, heif, jpeg, jpeg2000, pdf, pillow, png, pnm, raw, tiff]

SIGNATURES = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<pnm>P[1-6][\s#])"
    rb"|(?P<raw>II\*\0....CR\x02|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD|....ftypcrx )"
    rb"|(?P<tiff>II[*+]\0|MM\0[*+])|(?P<pillow>BM|GIF8|RIFF....WEBP)"
    rb"|(?P<jpeg2000>\0\0\0\x0cjP  |\xff\x4f\xff\x51)|(?P<fits>SIMPLE  =)"
    rb"|(?P<heif>....ftyp(?:he[iv][cxms]|m[is]f1))|(?P<pdf>.*?%PDF-)",
    re.DOTALL,
)
"""Each group is named after its module in `formats`. A file's content decides, not its name."""
SIGNATURE_BYTES = 1024
"""A PDF's may come anywhere in these."""


class Reader(Protocol):
    def headers(self, file: BinaryIO) -> Sequence[Header | Unreadable]: ...
    def read(self, file: BinaryIO, channel: Channel, page: int) -> np.ndarray: ...


def probe(path: str | PathLike[str]) -> list[Header]:
    """Describe each page of a file without decoding it. A thumbnail is no page."""
    pages = probe_pages(path)
    if refusals := [str(page) for page in pages if isinstance(page, InputError)]:
        if len(refusals) == 1:
            raise InputError(refusals[0])
        causes = ["  " + refusal.removeprefix(f"{path}: ") for refusal in refusals]
        raise InputError(
            f"{path}: {len(causes):,} of its {len(pages):,} pages cannot be read:{bullets(causes)}"
        )
    return [page for page in pages if isinstance(page, Header)]


def probe_pages(path: str | PathLike[str]) -> list[Header | InputError]:
    """As `probe`, but a refused page of a PDF gives its error and leaves the others usable."""
    with _opened(path) as (reader, file):
        pages = reader.headers(file)
    return [page if isinstance(page, Header) else InputError(f"{path}: {page}") for page in pages]


def read_image(path: str | PathLike[str], channel: str = "grey", page: int = 0) -> np.ndarray:
    """One page of a file as `uint8` or `uint16`, never rotated or resized.

    It is (height, width), or (3, height, width) for the channel `colour`.
    """
    channel = channel_named(channel)
    with _opened(path) as (reader, file):
        return reader.read(file, channel, page)


@contextmanager
def _opened(path: str | PathLike[str]) -> Iterator[tuple[Reader, BinaryIO]]:
    """The open file and its reader. Whatever goes wrong with them becomes an `InputError`."""
    _reading.now = True
    try:
        # A Path costs a tenth of a small image.
        with explained(f"{path}: "), open(path, "rb") as file:  # noqa: PTH123
            name = _format(file.read(SIGNATURE_BYTES), splitext(fspath(path))[1])  # noqa: PTH122
            file.seek(0)
            yield _reader(name), file
    except Unreadable as error:
        raise InputError(str(error)) from error.__cause__
    finally:
        _reading.now = False


def _format(start: bytes, suffix: str) -> str:
    if not start:
        raise Unreadable("the file is empty; copy it again from its source")
    name = match.lastgroup if (match := SIGNATURES.match(start)) else None
    if name in ("tiff", None) and suffix.lower() in RAW:
        return "raw"
    if name is None:
        raise unsupported(
            "a file that is not TIFF, PNG, JPEG, PDF, JPEG 2000, HEIC, FITS, camera raw, BMP, PNM, "
            "GIF or WebP"
        )
    return name


@cache
def _reader(name: str) -> Reader:
    """Loaded on first use, so that a folder of PNGs does not wait for tifffile."""
    return import_module(f"harness.data.formats.{name}")


def _outside_our_reads(record: logging.LogRecord) -> bool:
    """Hide the decoders' log messages during our own reads: they name no file."""
    return not getattr(_reading, "now", False)


_reading = threading.local()
for _library in ("imagecodecs", "pikepdf._core", "tifffile"):
    logging.getLogger(_library).addFilter(_outside_our_reads)
