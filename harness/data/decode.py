"""Image files as the methods see them: on the stored grid, at the stored depth."""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from os import PathLike, fspath
from os.path import splitext
from traceback import walk_tb
from typing import BinaryIO, Protocol

import numpy as np

from harness.core.channel import Channel, channel_named
from harness.core.errors import InputError
from harness.data.header import Header as Header
from harness.data.header import Unreadable, unsupported
from harness.data.suffixes import RAW

SIGNATURES = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<tiff>II[*+]\0|MM\0[*+])|(?P<pnm>P[1-6][\s#])"
    rb"|(?P<pillow>\xff\xd8\xff|BM|GIF8|RIFF....WEBP)",
    re.DOTALL,
)
"""Each group is named after its module in `formats`. A file's content decides, not its name."""
DECODERS = {"PIL": "pillow", "imagecodecs": "imagecodecs", "tifffile": "tifffile"}
"""Each library's module and package."""
PROGRAM_ERRORS = (AttributeError, NameError, TypeError)


class Reader(Protocol):
    def headers(self, file: BinaryIO) -> list[Header]: ...
    def read(self, file: BinaryIO, channel: Channel, page: int) -> np.ndarray: ...


def probe(path: str | PathLike[str]) -> list[Header]:
    """Describe each page of a file without decoding it. A thumbnail is no page."""
    with _opened(path) as (reader, file):
        return reader.headers(file)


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
        with open(path, "rb") as file:  # noqa: PTH123  A Path costs a tenth of a small image.
            start = file.read(12)
            if not start:
                raise Unreadable("the file is empty; copy it again from its source")
            if splitext(fspath(path))[1].lower() in RAW:  # noqa: PTH122
                raise unsupported("a camera's raw file")
            if (match := SIGNATURES.match(start)) is None:
                raise unsupported("a file that is not TIFF, PNG, JPEG, BMP, PNM, GIF or WebP")
            file.seek(0)
            yield _reader(match.lastgroup), file
    except Unreadable as error:
        raise InputError(f"{path}: {error}") from None
    except MemoryError:
        raise InputError(f"{path}: there is not enough free memory to decode it") from None
    except ImportError:
        raise
    except Exception as error:
        raise InputError(f"{path}: {_cause(error)}") from error
    finally:
        _reading.now = False


def _cause(error: Exception) -> str:
    """A file is called damaged only when a decoder itself objects to its data."""
    if isinstance(error, OSError) and error.errno:
        return f"cannot be opened: {error.strerror}"
    if isinstance(error, NotImplementedError):
        return str(unsupported(f"this kind of file ({error})"))
    *_, (frame, _) = walk_tb(error.__traceback__)
    # Compiled decoders leave no frame, but have error classes of their own.
    modules = frame.f_globals.get("__name__", ""), type(error).__module__
    by_decoder = any(module.partition(".")[0] in DECODERS for module in modules)
    if by_decoder and not isinstance(error, PROGRAM_ERRORS):
        return f"the file is damaged or truncated ({error}); copy it again from its source"
    versions = ", ".join(f"{name} {version(name)}" for name in DECODERS.values())
    return (
        f"the reader failed with {type(error).__name__}: {error}. If other programs open the "
        f"file, the fault is in harness or its libraries ({versions}): reinstall forensic-harness "
        "in a new environment, and report the error if it remains"
    )


@cache
def _reader(name: str | None) -> Reader:
    """Loaded on first use, so that a folder of PNGs does not wait for tifffile."""
    if name == "tiff":
        from harness.data.formats import tiff

        return tiff
    if name == "pillow":
        from harness.data.formats import pillow

        return pillow
    from harness.data.formats import png, pnm

    return png if name == "png" else pnm


def _outside_our_reads(record: logging.LogRecord) -> bool:
    """Hide the decoders' log messages during our own reads: they name no file."""
    return not getattr(_reading, "now", False)


_reading = threading.local()
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addFilter(_outside_our_reads)
