"""Many 2-D arrays in one cache file, read a few at a time."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from harness.store.cache import CachedFile


def write_pack(stream: BinaryIO, arrays: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
    """Write arrays of (..., height, width), and return the index of their 2-D planes."""
    blocks = []
    for array in arrays:
        stream.write(np.ascontiguousarray(array).data)
        blocks.append((*array.shape[-2:], array.itemsize, int(np.prod(array.shape[:-2]))))
    table = np.array(blocks, np.int64).reshape(-1, 4)
    return {"planes": np.repeat(table[:, :3], table[:, 3], axis=0)}


def widen(pixels: np.ndarray) -> np.ndarray:
    """On the 16-bit scale, where white is still white."""
    return pixels if pixels.dtype == np.uint16 else pixels * np.uint16(257)


@dataclass(frozen=True)
class Pack:
    """Rows of `slots` x `channels` consecutive planes, all on the scale of the deepest."""

    path: Path
    shapes: np.ndarray
    """(slots, height, width) of every row."""
    offsets: np.ndarray
    itemsizes: np.ndarray
    bits: int
    channels: int = 1

    @classmethod
    def of(cls, entry: CachedFile, slots: int = 1, channels: int = 1) -> "Pack":
        planes = entry.meta["planes"]
        sizes = planes.prod(axis=1)
        firsts = planes[:: slots * channels]
        shapes = np.column_stack([np.full(len(firsts), slots), firsts[:, :2]])
        offsets = (sizes.cumsum() - sizes)[:: slots * channels]
        bits = 8 * int(planes[:, 2].max())
        return cls(entry.path, shapes, offsets, firsts[:, 2], bits, channels)

    def __len__(self) -> int:
        return len(self.shapes)

    def read(self, rows: np.ndarray) -> np.ndarray:
        slots = self.shapes[rows[0], 0]
        out = np.empty((len(rows), slots, *self._image_shape(rows[0])), f"uint{self.bits}")
        # Mapped for this call alone, so that resident memory does not grow with what was read.
        buffer = np.memmap(self.path, mode="r")
        shape, offsets, itemsizes = out.shape[1:], self.offsets[rows], self.itemsizes[rows]
        for i, (offset, size) in enumerate(zip(offsets.tolist(), itemsizes.tolist(), strict=True)):
            row: np.ndarray = np.ndarray(shape, f"u{size}", buffer, offset)
            out[i] = row if size == out.itemsize else widen(row)
        return out

    def image(self, row: int) -> np.ndarray:
        """Read-only, as `read_image` gave it. Only the parts that are looked at leave the disk."""
        shape, size = self._image_shape(row), self.itemsizes[row]
        mapped = np.asarray(np.memmap(self.path, f"u{size}", "r", self.offsets[row], shape))
        return mapped if 8 * size == self.bits else widen(mapped)

    def _image_shape(self, row: int) -> tuple[int, ...]:
        plane = tuple(self.shapes[row, 1:].tolist())
        return plane if self.channels == 1 else (self.channels, *plane)
