"""Label-free features, computed once a sample and shared by all folds and workers."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, BinaryIO

import numpy as np

from harness.contracts.samples import BATCH_PIXELS, Extractor, Samples
from harness.digest import short
from harness.store.cache import Cache


@dataclass(frozen=True)
class CachedFeatures:
    """Kept in chunks, so that workers divide the extraction and an interruption loses little."""

    every: Samples
    cache: Cache
    key: str

    @cached_property
    def _bounds(self) -> np.ndarray:
        sizes = self.every._source.shapes.prod(axis=1)
        _, firsts = np.unique((sizes.cumsum() - sizes) // BATCH_PIXELS, return_index=True)
        return np.append(firsts, len(sizes))

    def __call__(self, samples: Samples, extract: Extractor, key: str) -> np.ndarray:
        rows = samples._rows
        chunks = np.searchsorted(self._bounds, rows, side="right") - 1
        stem = short(self.key, key or getattr(extract, "__qualname__", ""))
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

    def _build(self, chunk: int, extract: Extractor, stream: BinaryIO) -> dict[str, Any]:
        samples = self.every[self._bounds[chunk] : self._bounds[chunk + 1]]
        features = samples.features(extract)
        if len(features) != len(samples):
            raise ValueError(f"{len(samples)} samples gave {len(features)} rows of features")
        if len(samples) > 1 and chunk % 8 == 0:
            _refuse_batch_dependence(features, samples[:1].features(extract))
        np.save(stream, features, allow_pickle=False)
        return {}


def _refuse_batch_dependence(together: np.ndarray, first_alone: np.ndarray) -> None:
    """A chunk mixes training and test samples, so statistics over it would leak."""
    rounding = 1e-4 * np.abs(np.nan_to_num(together[0].astype(float))).max(initial=0)
    if first_alone.shape != together[:1].shape or not np.allclose(
        together[:1], first_alone, rtol=1e-3, atol=rounding, equal_nan=True
    ):
        raise ValueError(
            "a sample's features change with the rest of its batch, or from call to call, which "
            "would leak test data into training; compute each row from its own patch alone"
        )
