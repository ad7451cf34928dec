"""The quantisation tables of a JPEG stream, alone or inside a TIFF."""

import os
from typing import BinaryIO

import xxhash

TABLE, SCAN, END = 0xDB, 0xDA, 0xD9


def tables_digest(file: BinaryIO, offset: int) -> str:
    """A short digest of the tables of the stream that starts at this offset."""
    file.seek(offset + 2)
    tables = b""
    while len(start := file.read(4)) == 4 and start[1] not in (SCAN, END):
        if start[0] != 0xFF or start[1] == 0xFF:  # Padding between segments.
            file.seek(-3, os.SEEK_CUR)
            continue
        segment = file.read(max(0, int.from_bytes(start[2:]) - 2))
        if start[1] == TABLE:
            tables += segment
    return xxhash.xxh32_hexdigest(tables) if tables else ""
