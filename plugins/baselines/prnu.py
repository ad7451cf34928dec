"""Sensor pattern noise: correlate an image's noise with a fingerprint of each class."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from pydantic import Field

import harness

from .sensor.wavelet import noise_residual, without_shared_patterns

SMALLEST = 16
CHUNK_PIXELS = 1 << 24


class Prnu(harness.Method):
    """Wavelet noise residual, a fingerprint per class, and normalised correlation."""

    name = "prnu"
    variants = ({}, {"sensor": "line"})
    score_meaning = "correlation of the image's noise with the class's fingerprint, from -1 to 1"

    sensor: Literal["area", "line"] = "area"
    """`area` for a camera; `line` for a scanner, whose noise is averaged down each column."""
    levels: int = Field(4, ge=1, le=6)
    """Wavelet levels that the noise is taken from."""
    sigma: float = Field(2.0, ge=0.1, le=100)
    """The noise that the filter assumes, as a multiple of that in the image's finest band."""
    clean: bool = True
    """With `sensor=area`, drop row and column means and periodic patterns: a model shares them."""

    def reads(self) -> harness.Reads:
        return "images"

    def cost(self, workload: harness.Workload) -> harness.Cost:
        if min(workload.height, workload.width) < SMALLEST:
            raise harness.Inapplicable(
                f"prnu needs images of at least {SMALLEST}x{SMALLEST} pixels, and these are "
                f"{workload.width}x{workload.height}; use a texture method for small crops"
            )
        pixels, area = workload.sample_pixels, self.sensor == "area"
        images = workload.train_samples + workload.test_samples
        kept = pixels if area else workload.width
        per_value = images + workload.classes * (20 + workload.test_samples / 4)
        return harness.Cost(
            seconds=0.02 + kept * per_value * 1e-9,
            memory=pixels * 24 + kept * workload.classes * 4 + 2 * CHUNK_PIXELS,
            once_seconds=images * pixels * 5e-8,
            disk=images * (kept // 2 if area else kept * 4),
        )

    def fit(self, train: harness.Training, context: harness.Context) -> dict[str, Any]:
        _, _, height, width = train.samples.shape
        area = self.sensor == "area"
        fingerprints = np.zeros((train.classes, height if area else 1, width), np.float32)
        for label, noise in zip(train.labels, self._noises(train.samples), strict=True):
            fingerprints[label] += noise
        for fingerprint in fingerprints:
            if area and self.clean:
                fingerprint[:] = without_shared_patterns(fingerprint)
            _normalise(fingerprint)
        return {"fingerprints": fingerprints}

    def score(self, fitted: Any, samples: harness.Samples, context: harness.Context) -> np.ndarray:
        fingerprints = fitted["fingerprints"].reshape(len(fitted["fingerprints"]), -1)
        noises = (_normalise(noise.astype(np.float32)) for noise in self._noises(samples))
        return np.array([fingerprints @ noise.ravel() for noise in noises], np.float64)

    def _noises(self, samples: harness.Samples) -> Iterator[np.ndarray]:
        """Each image's noise, all about equally strong, through the cache that folds share."""
        _, _, height, width = samples.shape
        key = f"noise:{self.sensor},{self.levels},{self.sigma},{self.clean}"
        step = max(1, CHUNK_PIXELS // (height * width))
        for start in range(0, len(samples), step):
            for row in samples[start : start + step].features(self._extract, key):
                yield _unpack(row, height) if self.sensor == "area" else row

    def _extract(self, batch: np.ndarray) -> np.ndarray:
        rows = []
        for image in batch[:, 0]:
            noise = noise_residual(image, self.levels, self.sigma)
            if self.sensor == "line":
                rows.append(_normalise(noise.mean(axis=0, keepdims=True)))
                continue
            if self.clean:
                noise -= noise.mean(axis=0)
                noise -= noise.mean(axis=1, keepdims=True)
            rows.append(_pack(noise))
        return np.stack(rows)


def _normalise(values: np.ndarray) -> np.ndarray:
    """Give zero mean and unit length, in place. What is constant becomes zero."""
    values -= values.mean()
    values /= np.sqrt(np.square(values).sum()) or 1
    return values


def _pack(noise: np.ndarray) -> np.ndarray:
    """Four bits a pixel: 15 levels across 2.5 standard deviations keep 99% of a correlation."""
    steps = np.rint(noise * (2.8 / (noise.std() or 1))).clip(-7, 7).astype(np.int8)
    codes = np.pad(steps + 7, ((0, len(noise) % 2), (0, 0))).view(np.uint8)
    top, bottom = np.split(codes, 2)
    return top * 16 + bottom


def _unpack(packed: np.ndarray, height: int) -> np.ndarray:
    return np.concatenate([packed >> 4, packed & 15])[:height].view(np.int8) - 7


@harness.hookimpl
def harness_baselines() -> list[type[harness.Method]]:
    return [Prnu]
