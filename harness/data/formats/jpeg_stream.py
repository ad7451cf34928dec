"""A JPEG stream, alone or inside a PDF or TIFF: its true height, its end and its samples."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

import imagecodecs
import numpy as np
import xxhash

from harness.data.header import Unreadable, truncated, unsupported

TABLE, SCAN, LINES, END = 0xDB, 0xDA, 0xDC, 0xD9
"""The markers DQT, SOS, DNL and EOI."""
FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
SEQUENTIAL = {0xC0, 0xC1}
HIERARCHICAL = {0xC5, 0xC6, 0xC7, 0xCD, 0xCE, 0xCF}
MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
"""Any but a restart marker, so it also finds where a scan's coded data end."""
TRAILER = re.compile(rb"(?<!\xff)\0{64}|....ftyp", re.DOTALL)
"""Padding or a video, which a decoder would take for more coded data."""
EOI = b"\xff\xd9"
FILLER = b"".join(bytes(range(37, 255, 7)) + bytes([0xFF, 0xD0 + count]) for count in range(8))
"""Arbitrary coded data, with each restart marker."""


@dataclass(frozen=True)
class JpegStream:
    data: bytes
    """With the true height in its frame header, and an end marker."""
    height: int
    width: int
    depth: int
    components: int
    one_scan: bool
    has_end: bool
    """Whether the original had an end marker. If not, only decoding shows that it is whole."""

    @classmethod
    def parse(cls, data: bytes, most_rows: int | None = None) -> "JpegStream":
        """`most_rows` is the height that the enclosing file states."""
        segments = {marker: (start, end) for marker, start, end in _segments(data)}
        frame = next((marker for marker in segments if marker in FRAMES), None)
        if frame is None or SCAN not in segments:
            raise truncated()
        if frame in HIERARCHICAL:
            raise unsupported("a hierarchical JPEG")
        at, (scan, coded) = segments[frame][0], segments[SCAN]
        depth, height, width, components = struct.unpack_from(">BHHB", data, at)
        if components not in (1, 3, 4):
            raise unsupported(f"a JPEG of {components} components")
        one_scan = frame in SEQUENTIAL and data[scan] == components

        end = following.start() if (following := MARKER.search(data, coded)) else len(data)
        rest = end
        # A feeder learns the height only when the sheet has passed, and adds it after the scan.
        if data.startswith(bytes([0xFF, LINES, 0, 4]), end):
            height, rest = int.from_bytes(data[end + 4 : end + 6]), end + 6
        if most_rows:
            height = min(height or most_rows, most_rows)
        if not height:
            raise Unreadable("the JPEG never states its height; scan it again")
        has_end = data.startswith(EOI, rest) if one_scan else data.find(EOI, rest) >= 0
        if not has_end and not one_scan:
            raise truncated()
        if not has_end and (trailer := TRAILER.search(data, coded, end)):
            end = trailer.start()

        ending = EOI if one_scan else data[rest:]
        repaired = b"".join([data[: at + 1], height.to_bytes(2), data[at + 3 : end], ending])
        return cls(repaired, height, width, depth, components, one_scan, has_end)

    def samples(self) -> np.ndarray:
        """Grey, RGB or CMYK as (rows, columns, components)."""
        samples = self._decoded(self.data)
        # libjpeg paints the blocks that a stream lacks mid-grey.
        suspect = not self.has_end or (samples[-1, -1] == 1 << self.depth - 1).all()
        if suspect and self.one_scan:
            # Only a scan that stops short goes on to decode what is put after it.
            filled = self._decoded(self.data.removesuffix(EOI) + FILLER + EOI)
            if not np.array_equal(samples, filled):
                raise truncated()
        return samples

    def _decoded(self, data: bytes) -> np.ndarray:
        model = "CMYK" if self.components == 4 else None
        return np.atleast_3d(imagecodecs.jpeg8_decode(data, outcolorspace=model))


def tables_digest(data: bytes) -> str:
    """A short digest of a stream's quantisation tables."""
    tables = b"".join(data[start:end] for marker, start, end in _segments(data) if marker == TABLE)
    return xxhash.xxh32_hexdigest(tables) if tables else ""


def _segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The marker, start and end of each whole segment, up to the first scan's header."""
    end = 2
    while (found := MARKER.search(data, end)) and (marker := found[0][1]) != END:
        start = found.end() + 2
        end = max(start, found.end() + int.from_bytes(data[found.end() : start]))
        if end > len(data):
            return
        yield marker, start, end
        if marker == SCAN:
            return
