"""PBM, PGM and PPM, read directly: Pillow would keep only 8 bits of 16-bit colour."""

import os
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from harness.core.channel import Channel
from harness.data.colour import Colours, Piece, assemble, band_rows
from harness.data.header import Header, Unreadable, require_page, truncated, unsupported

_NUMBER = rb"(?:\s|#[^\r\n]*[\r\n])+(\d+)"
_BILEVEL = re.compile(rb"P([14])" + _NUMBER * 2 + rb"()\s")
_LEVELS = re.compile(rb"P([2356])" + _NUMBER * 3 + rb"\s")
_LONGEST_HEADER = 1 << 16


def headers(file: BinaryIO) -> list[Header]:
    return [_open(file)[0]]


def read(file: BinaryIO, channel: Channel, page: int) -> np.ndarray:
    require_page(page, 1)
    header, colours, binary = _open(file)
    pieces = _binary(file, header) if binary else _text(file, header)
    return assemble((_checked(piece, colours.peak) for piece in pieces), header, colours, channel)


def _open(file: BinaryIO) -> tuple[Header, Colours, bool]:
    """The header, the colours and whether samples are binary, leaving the file at the first."""
    start = file.read(_LONGEST_HEADER)
    match = _BILEVEL.match(start) or _LEVELS.match(start)
    if match is None:
        raise truncated()
    kind, width, height, peak = (int(number or 1) for number in match.groups())
    if not 0 < peak < 65536:
        raise unsupported(f"a PNM file with a maximum value of {peak}")
    mode = ("RGB", "bilevel", "grey")[kind % 3]
    header = Header(height, width, 16 if peak > 255 else 8, "PNM", mode)
    if kind > 3:
        end = match.end() + height * _row_bytes(header)
        if file.seek(0, os.SEEK_END) < end:
            raise truncated()
        file.seek(end)
        if re.match(rb"\s*P[1-6]\s", file.read(8)):
            raise unsupported("a PNM file of several images")
    file.seek(match.end())
    return header, Colours(("RGB", "inverted", "grey")[kind % 3], peak), kind > 3


def _row_bytes(header: Header) -> int:
    if header.mode == "bilevel":
        return -(-header.width // 8)
    return header.width * (3 if header.mode == "RGB" else 1) * header.bits // 8


def _binary(file: BinaryIO, header: Header) -> Iterator[Piece]:
    for top, bottom in band_rows(header):
        data = file.read((bottom - top) * _row_bytes(header))
        rows = np.frombuffer(data, f">u{header.bits // 8}").reshape(bottom - top, -1)
        if header.mode == "bilevel":
            rows = np.unpackbits(rows, axis=1, count=header.width)
        yield top, 0, rows.reshape(bottom - top, header.width, -1)


def _text(file: BinaryIO, header: Header) -> Iterator[Piece]:
    text = re.sub(rb"#[^\r\n]*", b"", file.read())
    if header.mode == "bilevel":
        values = np.frombuffer(b"".join(text.split()), np.uint8) - ord("0")
    else:
        values = np.fromstring(text, np.uint32, sep=" ")
    shape = (header.height, header.width, 3 if header.mode == "RGB" else 1)
    if len(values) < np.prod(shape):
        raise truncated()
    yield 0, 0, values.reshape(shape)


def _checked(piece: Piece, peak: int) -> Piece:
    if piece[2].max() > peak:
        raise Unreadable(f"a sample exceeds the stated maximum of {peak}; export the file again")
    return piece
