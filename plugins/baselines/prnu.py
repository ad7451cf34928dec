"""Sensor pattern noise: seek each device's fingerprint in the noise of an image."""

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any, Literal

import numpy as np
from pydantic import Field

import harness

from .sensor.blocks import LEVELS_A_DEVIATION
from .sensor.fingerprint import (
    enrolment_order,
    highest_mutual_pce,
    maximum_likelihood,
    prepare,
    whiten,
)
from .sensor.matching import Pattern, best_match
from .sensor.noise import Noise, encode, encoded_size, remove_row_and_column_means
from .sensor.pce import critical_value
from .sensor.wavelet import noise_residual

SMALLEST = 16
MUTUAL_FALSE_ALARM = 1e-5
CORRELATED = "fingerprints"
"""The key of fingerprints that are simply correlated, as all those in models of format 1 are."""


class Prnu(harness.Method):
    """A maximum-likelihood fingerprint per class, and PCE over quarter turns and crop offsets."""

    name = "prnu"
    variants = ({}, {"pce": False}, {"sensor": "line"})
    least_classes = 1
    uses_colour = True
    score_meaning = (
        "the peak-to-correlation energy (PCE) of the image's noise with the class's fingerprint, "
        "discounted for the turns and offsets that were tried; with sensor=line or pce=false, "
        "and in a model of release 0.2.0, their correlation"
    )

    sensor: Literal["area", "line"] = "area"
    """`area` for a camera; `line` for a scanner, whose noise is averaged down each column."""
    levels: int = Field(4, ge=1, le=6)
    """Wavelet levels that the noise is taken from."""
    sigma: float = Field(2.0, ge=0.1, le=100)
    """The noise that the filter assumes, as a multiple of that in the image's finest band."""
    clean: bool = True
    """With `sensor=area`, drop row and column means and periodic patterns: a model shares them."""
    pce: bool = True
    """False correlates unweighted noise in place, so that any fine mark at a fixed place counts."""
    false_alarm: float = Field(1e-5, gt=0, le=0.1)
    """The probability that an image of none of the enrolled devices is named."""

    def reads(self) -> harness.Reads:
        return "images"

    def position_bound(self) -> bool:
        return self._correlates()

    def cost(self, workload: harness.Workload) -> harness.Cost:
        _require_size(workload.height, workload.width)
        if (workload.shortest_side or SMALLEST) < SMALLEST:
            raise harness.Inapplicable(
                f"prnu needs images of at least {SMALLEST}x{SMALLEST} pixels, and one has a side "
                f"of {workload.shortest_side}; remove it, or use a texture method"
            )
        if workload.classes < 2 and not self._has_threshold():
            raise harness.Inapplicable(
                "with sensor=line, pce=false or clean=false, prnu has no threshold and can only "
                "choose among devices; enrol at least two, or leave out that parameter"
            )
        pixels = workload.sample_pixels * workload.channels
        images = workload.train_samples + workload.test_samples
        extraction = images * pixels * 1.5e-8
        if self.sensor == "line":
            kept = 4 * workload.channels * workload.width
            return harness.Cost(0.02 + images * 1e-3, 24 * pixels, 1, extraction, images * kept)
        shape = workload.channels, workload.height, workload.width
        comparisons = workload.test_samples * workload.classes
        nanoseconds = 6 * images + 40 * workload.classes + comparisons * 2
        return harness.Cost(
            seconds=0.02 + (images + comparisons) * 1e-3 + pixels * nanoseconds * 1e-9,
            # A search over offsets keeps the fingerprints' spectra as well.
            memory=pixels * (48 + workload.classes * (4 if workload.uniform else 8)),
            once_seconds=extraction,
            disk=images * (encoded_size(*shape) if self.pce else pixels),
        )

    def fit(self, train: harness.Training, context: harness.Context) -> dict[str, Any]:
        members = [train.samples[train.labels == label] for label in range(train.classes)]
        if self._correlates():
            return {CORRELATED: np.array([self._summed(samples) for samples in members])}
        estimates, doubtful = [], 0
        for samples in members:
            sizes = [image.shape[2:] for image in _one_by_one(samples)]
            estimate, count = maximum_likelihood(self._noises(samples[enrolment_order(sizes)]))
            prepare(estimate, self.clean)
            estimates.append(estimate)
            doubtful += count
        mutual = highest_mutual_pce(estimates)
        context.log.note(doubtful_images=doubtful, highest_mutual_pce=mutual)
        fitted = {f"fingerprint_{label}": estimate for label, estimate in enumerate(estimates)}
        return fitted | {"classes": train.classes, "highest_mutual_pce": mutual}

    def score(self, fitted: Any, samples: harness.Samples, context: harness.Context) -> np.ndarray:
        if CORRELATED in fitted:
            rows = self._unweighted(samples)
            fingerprints = fitted[CORRELATED].reshape(len(fitted[CORRELATED]), -1)
            return np.array([fingerprints @ row.ravel() for row in rows], np.float64)
        devices = [Pattern(fitted[f"fingerprint_{label}"]) for label in range(fitted["classes"])]
        return np.array([self._scores(noise, devices) for noise in self._noises(samples)])

    def own_threshold(self, fitted: Any, samples: harness.Samples) -> float | None:
        """The scores already allow for each search's turns and offsets; this adds the devices."""
        if CORRELATED in fitted or not self._has_threshold():
            return None
        classes = fitted["classes"]
        # Fingerprints that match each other hold something else, such as the print of one form.
        if fitted["highest_mutual_pce"] > critical_value(MUTUAL_FALSE_ALARM, classes**2):
            return None
        return critical_value(self.false_alarm, classes)

    def _correlates(self) -> bool:
        return self.sensor == "line" or not self.pce

    def _has_threshold(self) -> bool:
        """Otherwise devices can share a pattern, whose strength is unknown."""
        return self.clean and not self._correlates()

    def _scores(self, noise: Noise, devices: list[Pattern]) -> np.ndarray:
        """Once a device of the image's own size passes the threshold, no offsets are searched."""
        image, scores = Pattern(noise.weighted), np.zeros(len(devices))
        same_size = np.array([sorted(each.size()) == sorted(image.size()) for each in devices])
        for label in np.flatnonzero(same_size):
            scores[label] = best_match(image, devices[label]).score
        undecided = bool(scores.max() <= critical_value(self.false_alarm, len(devices)))
        for label in np.flatnonzero(~same_size):
            scores[label] = best_match(image, devices[label], search_offsets=undecided).score
        # Scarce noise still ranks the classes, but stays under 1 and so under any threshold.
        return scores / (1 + np.abs(scores)) if noise.scarce else scores

    def _noises(self, samples: harness.Samples) -> Iterator[Noise]:
        """Through the cache that folds share."""
        settings = self.levels, self.sigma, self.clean

        def extract(batch: np.ndarray) -> np.ndarray:
            return np.stack([encode(image, *settings) for image in _planes(batch)])

        for image in _one_by_one(samples):
            _, _, height, width = image.shape
            _require_size(height, width)
            [row] = image.features(extract, f"weighted:{settings}")
            yield Noise.decode(row, (samples.channels, height, width))

    def _summed(self, samples: harness.Samples) -> np.ndarray:
        """A fingerprint for plain correlation."""
        total = reduce(np.add, self._unweighted(samples))
        if self.sensor == "area" and self.clean:
            for plane in total:
                whiten(plane, clean=True)
        return _normalise(total)

    def _unweighted(self, samples: harness.Samples) -> Iterator[np.ndarray]:
        """Each image's noise for plain correlation, with zero mean and unit length."""

        def reduced(plane: np.ndarray) -> np.ndarray:
            noise = noise_residual(plane, self.levels, self.sigma)
            if self.sensor == "line":
                return noise.mean(axis=0)
            if self.clean:
                remove_row_and_column_means(noise)
            levels = np.rint(noise * LEVELS_A_DEVIATION / (noise.std() or 1))
            return levels.clip(-7, 7).astype(np.int8)

        def extract(batch: np.ndarray) -> np.ndarray:
            return np.array([[reduced(plane) for plane in image] for image in _planes(batch)])

        key = f"unweighted:{self.sensor, self.levels, self.sigma, self.clean}"
        for image in _one_by_one(samples):
            yield _normalise(image.features(extract, key)[0].astype(np.float32))


def _require_size(height: int, width: int) -> None:
    if min(height, width) < SMALLEST:
        raise harness.Inapplicable(
            f"prnu needs images of at least {SMALLEST}x{SMALLEST} pixels, and got "
            f"{width}x{height}; use a texture method for small crops"
        )


def _one_by_one(samples: harness.Samples) -> Iterable[harness.Samples]:
    return (samples[index : index + 1] for index in range(len(samples)))


def _planes(batch: np.ndarray) -> np.ndarray:
    """(images, planes, height, width), from grey and from colour."""
    return batch.reshape(len(batch), -1, *batch.shape[-2:])


def _normalise(values: np.ndarray) -> np.ndarray:
    """Give zero mean and unit length, in place. What is constant becomes zero."""
    values -= values.mean()
    values /= np.sqrt(np.square(values).sum()) or 1
    return values


@harness.hookimpl
def harness_baselines() -> list[type[harness.Method]]:
    return [Prnu]
