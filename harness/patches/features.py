"""Label-free features, computed once a sample and shared by all folds and workers."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, BinaryIO

import numpy as np

from harness.core.digest import short
from harness.core.samples import BATCH_PIXELS, Extractor, Samples
from harness.store.cache import Cache


@dataclass(frozen=True)
class CachedFeatures:
    """Kept in chunks, so that workers divide the extraction and an interruption loses little."""

    every: Samples
    cache: Cache
    key: str
    by_shape: bool = False
    """Whether a chunk holds samples of one shape, so that the size of a row may follow it."""
    _checked_keys: set[str] = field(default_factory=set)

    @cached_property
    def _bounds(self) -> np.ndarray:
        shapes = self.every._source.shapes
        sizes = shapes.prod(axis=1) * self.every.channels
        _, firsts = np.unique((sizes.cumsum() - sizes) // BATCH_PIXELS, return_index=True)
        if self.by_shape:
            firsts = np.union1d(firsts, np.flatnonzero(np.diff(shapes, axis=0).any(axis=1)) + 1)
        return np.append(firsts, len(sizes))

    def __call__(self, samples: Samples, extract: Extractor, key: str) -> np.ndarray:
        rows = samples._rows
        chunks = np.searchsorted(self._bounds, rows, side="right") - 1
        stem = short(self.key, key or getattr(extract, "__qualname__", ""))
        self._refuse_another_function(extract, stem)
        builds = {c: partial(self._build, c, extract) for c in np.unique(chunks).tolist()}
        for chunk, build in builds.items():
            self.cache.offer("features", f"{stem}-{chunk}", build)
        order = np.argsort(chunks, kind="stable")
        edges = np.searchsorted(chunks[order], list(builds)[1:])
        out = np.empty(0)
        for (chunk, build), places in zip(builds.items(), np.split(order, edges), strict=True):
            stored = np.load(self.cache.get("features", f"{stem}-{chunk}", build).path, "r")
            if not len(out):
                out = np.empty((len(rows), *stored.shape[1:]), stored.dtype)
            out = out.astype(np.result_type(out, stored), copy=False)
            out[places] = stored[rows[places] - self._bounds[chunk]]
        return out

    def _refuse_another_function(self, extract: Extractor, stem: str) -> None:
        """What is cached under a key must be what this very function gives, in every fold."""
        large = self.by_shape or self.every._source.shapes[0].prod() > BATCH_PIXELS // 64
        if large and stem in self._checked_keys:
            return
        checked = self.every[:1] if large else self.every[:: -(-len(self.every) // 3)]
        now = checked.features(extract)
        first = self.cache.get("features", f"{stem}-check", lambda _: {"features": now})
        if not _alike(first.meta["features"], now):
            raise ValueError(
                "samples.features was given two different functions under one key. If the "
                "function uses anything fitted, caching it would leak between folds: apply that "
                "part afterwards. Otherwise put every value that it uses into the key"
            )
        self._checked_keys.add(stem)

    def _build(self, chunk: int, extract: Extractor, stream: BinaryIO) -> dict[str, Any]:
        samples = self.every[self._bounds[chunk] : self._bounds[chunk + 1]]
        features = samples.features(extract)
        if len(features) != len(samples):
            raise ValueError(f"{len(samples)} samples gave {len(features)} rows of features")
        # A chunk mixes training and test samples, so statistics over it would leak.
        spot_check = len(samples) > 1 and chunk % 8 == 0
        if spot_check and not _alike(features[:1], samples[:1].features(extract)):
            raise ValueError(
                "a sample's features change with the rest of its batch, which would leak test "
                "data into training; compute each row from its own patch alone"
            )
        np.save(stream, features, allow_pickle=False)
        return {}


def _alike(first: np.ndarray, second: np.ndarray) -> bool:
    """Up to rounding. Small features are judged on their own scale, not the largest one's."""
    if first.shape != second.shape or first.dtype.kind != "f":
        return np.array_equal(first, second)
    rounding = 1e-4 * np.median(np.abs(np.nan_to_num(first))) + 1e-9
    return np.allclose(first, second, rtol=1e-3, atol=rounding, equal_nan=True)
