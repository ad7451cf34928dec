"""The pixels that a method is handed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from harness.core.errors import Inapplicable

BATCH_PIXELS = 1 << 21
"""About how many pixels a batch holds; a larger sample is a batch of its own."""

Extractor = Callable[[np.ndarray], np.ndarray]
FeatureCache = Callable[["Samples", Extractor, str], np.ndarray]


class SampleSource(Protocol):
    """Where the rows of a `Samples` are kept."""

    @property
    def shapes(self) -> np.ndarray:
        """(slots, height, width) of every row."""

    @property
    def channels(self) -> int:
        """3 for colour, else 1."""

    def read(self, rows: np.ndarray) -> np.ndarray:
        """Pixels of rows that share a shape."""


@dataclass(frozen=True)
class ArraySource:
    """Samples of one shape, in memory or memory-mapped."""

    array: np.ndarray

    @property
    def shapes(self) -> np.ndarray:
        count, slots, *_, height, width = self.array.shape
        return np.broadcast_to((slots, height, width), (count, 3))

    @property
    def channels(self) -> int:
        return self.array.shape[2] if self.array.ndim == 5 else 1

    def read(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self.array[rows])


@dataclass(frozen=True)
class Samples:
    """Pixels and positions, and nothing else: no label, path or time.

    Pixels stay on disk until asked for. They are `uint8` or `uint16`, shaped
    (samples, slots, height, width); there is one slot unless the method reads slots jointly.
    In colour they are (samples, slots, 3, height, width), in the order red, green, blue.
    """

    _source: SampleSource
    _rows: np.ndarray
    positions: np.ndarray
    """The (top, left) pixel of each patch in its image, with shape (samples, slots, 2)."""
    _cache: FeatureCache | None = None

    @classmethod
    def of(cls, pixels: np.ndarray) -> Self:
        """Wrap an array of (samples, height, width), or of a shape that `pixels` gives."""
        array = pixels[:, None] if pixels.ndim == 3 else pixels
        positions = np.zeros((*array.shape[:2], 2), np.int64)
        return cls(ArraySource(array), np.arange(len(array)), positions)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: slice | np.ndarray | list[int]) -> Self:
        """A subset, still unread."""
        return replace(self, _rows=self._rows[index], positions=self.positions[index])

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """(samples, slots, height, width), without reading anything."""
        shapes = self._source.shapes[self._rows]
        if (shapes != shapes[0]).any():
            raise Inapplicable("the images differ in size; cut them with a patcher such as tiles")
        slots, height, width = shapes[0].tolist()
        return len(self), slots, height, width

    @property
    def channels(self) -> int:
        """3 for colour, else 1."""
        return self._source.channels

    def pixels(self) -> np.ndarray:
        """Read them all into one new array."""
        _ = self.shape  # Refuses samples that differ in size.
        return self._source.read(self._rows)

    def batches(self) -> Iterator[np.ndarray]:
        """Read them in order, a few megapixels of one shape at a time."""
        shapes = self._source.shapes[self._rows]
        changes = np.flatnonzero((shapes[1:] != shapes[:-1]).any(axis=1)) + 1
        for rows in np.split(self._rows, changes) if len(self) else []:
            size = self.channels * int(self._source.shapes[rows[0]].prod())
            step = max(1, BATCH_PIXELS // size)
            for start in range(0, len(rows), step):
                yield self._source.read(rows[start : start + step])

    def features(self, extract: Extractor, key: str = "") -> np.ndarray:
        """One array a sample from `extract(batch)`, computed once for all folds and kept on disk.

        A sample's row must depend on its own pixels alone. `key` tells apart the calls of one
        method: put in it the function's name and every parameter that changes the answer.
        """
        if self._cache is not None:
            return self._cache(self, extract, key)
        return np.concatenate([extract(batch) for batch in self.batches()])
