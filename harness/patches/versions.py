"""Samples of degraded copies of a dataset's images, and joining them to those of the originals."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, BinaryIO

import numpy as np

from harness.core.digest import short
from harness.core.errors import Inapplicable
from harness.core.samples import Extractor, Samples
from harness.data.pack import Pack, write_pack
from harness.patches.cut import Cut, Layouts, cached_samples, images_of, load_layouts, pixels_of
from harness.patches.degrade import Degradation
from harness.patches.layout import Placed, cut_image, place
from harness.store.cache import Cache


def degraded_key(cut: Cut, degradation: str) -> str:
    return short(cut.patches_key, degradation)


def load_degraded(
    cut: Cut, degradation: Degradation, cache: Cache, *, jointly: bool, owner: str
) -> tuple[Layouts, Samples]:
    """Each whole image is degraded and then cut, as a file that arrived in that state would be."""
    key = degraded_key(cut, str(degradation))
    entry = cache.get("patches", key, partial(_cut_degraded, cut, degradation, cache))
    placed = {name: entry.meta[name] for name in ("corners", "counts")}
    layouts = replace(load_layouts(cut, cache), **placed)
    pack = Pack.of(entry, layouts.slots if jointly else 1, cut.channels)
    return layouts, cached_samples(pack, layouts, cache, key, owner, by_shape=cut.patcher is None)


def _cut_degraded(
    cut: Cut, degradation: Degradation, cache: Cache, stream: BinaryIO
) -> dict[str, Any]:
    layouts, grey, images = load_layouts(cut, cache), pixels_of(cut, cache), images_of(cut, cache)
    patcher = cut.patcher.load() if cut.patcher else None
    corners = []

    def patches() -> Iterator[np.ndarray]:
        for index in range(len(images)):
            image, placed = degradation(images.image(index)), layouts.of(index)
            seen = degradation(grey.pack.image(index)) if cut.colour else image
            # A patcher that follows the content looks again. If it finds none, the places stay.
            with suppress(Inapplicable):
                again = place(patcher, seen, cut.seed, grey.hashes[index].tobytes())
                if _shape(again) == _shape(placed):
                    placed = again
            corners.append(placed.corners)
            yield cut_image(image, placed)

    index = write_pack(stream, patches())
    return index | {"corners": np.concatenate(corners), "counts": [len(c) for c in corners]}


def _shape(placed: Placed) -> tuple[int, int, int]:
    return placed.corners.shape[1], placed.height, placed.width


def joined(first: Samples, second: Samples) -> Samples:
    """One after the other, each still read from its own file and its own cached features."""
    source = _Joined(first, second)
    positions = np.concatenate([first.positions, second.positions])
    return Samples(source, np.arange(len(positions)), positions, source.features)


@dataclass(frozen=True)
class _Joined:
    first: Samples
    second: Samples

    @cached_property
    def shapes(self) -> np.ndarray:
        return np.concatenate(
            [each._source.shapes[each._rows] for each in (self.first, self.second)]
        )

    @property
    def channels(self) -> int:
        return self.first.channels

    def read(self, rows: np.ndarray) -> np.ndarray:
        return self._gather(rows, Samples.pixels)

    def features(self, samples: Samples, extract: Extractor, key: str) -> np.ndarray:
        return self._gather(samples._rows, lambda part: part.features(extract, key))

    def _gather(self, rows: np.ndarray, read: Callable[[Samples], np.ndarray]) -> np.ndarray:
        later = rows >= len(self.first)
        if not later.any():
            return read(self.first[rows])
        of_second = read(self.second[rows[later] - len(self.first)])
        if later.all():
            return of_second
        of_first = read(self.first[rows[~later]])
        out = np.empty((len(rows), *of_first.shape[1:]), np.result_type(of_first, of_second))
        out[~later], out[later] = of_first, of_second
        return out
