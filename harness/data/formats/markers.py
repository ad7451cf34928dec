"""Telling a truncated file from a whole one without decoding it."""

import mmap
import os
from typing import BinaryIO

from harness.data.header import truncated


def require_end(file: BinaryIO, marker: bytes) -> None:
    """Refuse a file without this marker after the present position. Padding may follow it."""
    start = file.tell()
    file.seek(max(start, file.seek(0, os.SEEK_END) - len(marker)))
    if file.read() != marker:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
            if contents.rfind(marker, start) < 0:
                raise truncated()
