"""Find the columns and pixels that stand out persistently in the training images.

Positions are tested on pools of images in which a defect would be active throughout: every
class with those after it, or without an order each class and all of them together.
"""

from collections.abc import Iterator
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

import harness

from .median import COLUMN_REACH, add_residual
from .readings import LIMIT, WHOLE_COLUMN, Readings, read, read_columns, with_noise
from .spread import overall_spread

_SHORTLIST = 4
"""How many pixels are tested against their local noise, for each one that may be kept."""
_TAILS = 1.15
"""For Gaussian noise, how much further a 3x3 median's residual reaches than its spread implies."""
_FAINTEST = 1.0
"""In units of noise. Below it, enough images would make any recurring outline significant."""


class Candidates(NamedTuple):
    """Each array has one value a position."""

    rows: np.ndarray
    columns: np.ndarray
    signs: np.ndarray
    """1 for too bright, -1 for too dark."""


NONE = Candidates(*np.zeros((3, 0), np.int64))


def find_columns(train: harness.Training, false_alarms: float, most: int) -> Candidates:
    readings = read_columns(train.samples)
    excess, pools = readings.excess(), _pools(train)
    tests = []
    for pool in pools:
        threshold = _threshold(
            excess[pool].mean(axis=0, keepdims=True), pool.sum(), false_alarms / len(pools)
        )
        tests.append(_persistence(excess[pool], threshold) * ~_median_artefacts(readings, pool))
    columns, signs = _strongest(np.array(tests), most)
    return Candidates(np.full_like(columns, WHOLE_COLUMN), columns, signs)


def find_pixels(
    train: harness.Training, false_alarms: float, most: int, lines: Candidates
) -> Candidates:
    """Screen all pixels against each image's noise, then the best against the noise around them."""
    pools, width = _pools(train), train.samples.shape[3]
    thresholds, places, strengths = [], [], []
    for pool, mean in zip(pools, mean_residuals(train), strict=True):
        thresholds.append(_TAILS * _threshold(mean, pool.sum(), false_alarms / len(pools)))
        _erase(mean, lines)
        size = np.abs(mean, out=mean).ravel()
        found = np.flatnonzero(size > thresholds[-1])
        places.append(found[_top(size[found], _SHORTLIST * most)])
        strengths.append(size[places[-1]] / thresholds[-1])
    shortlist, which = np.unique(np.concatenate(places), return_inverse=True)
    strength = np.bincount(which, np.concatenate(strengths))
    rows, columns = np.divmod(shortlist[_top(strength, _SHORTLIST * most)], width)
    excess = read(train.samples, rows, columns).excess()
    tests = [
        _persistence(excess[pool], threshold)
        for pool, threshold in zip(pools, thresholds, strict=True)
    ]
    kept, signs = _strongest(np.array(tests), most)
    return Candidates(rows[kept], columns[kept], signs)


def mean_residuals(train: harness.Training) -> Iterator[np.ndarray]:
    """The mean clipped residual of each pool in turn, from one pass over the images."""
    total, seen = np.zeros(train.samples.shape[2:], np.float32), 0
    for label in reversed(range(train.classes)):
        members = np.flatnonzero(train.labels == label)
        own = np.zeros_like(total)
        for image, noise in with_noise(train.samples[members]):
            add_residual(own, image, noise, LIMIT)
        total += own
        seen += len(members)
        yield total / seen if train.ordered else own / len(members)
    if not train.ordered:
        yield total / seen


def _pools(train: harness.Training) -> list[np.ndarray]:
    latest_first = reversed(range(train.classes))
    if train.ordered:
        return [train.labels >= label for label in latest_first]
    return [*(train.labels == label for label in latest_first), train.labels >= 0]


def _threshold(mean: np.ndarray, images: int, false_alarms: float) -> float:
    """The mean excess that Gaussian noise reaches anywhere only `false_alarms` times."""
    if images < 2:
        return np.inf
    # The spread is measured, since a fixed pattern does not average away as noise does.
    usual = overall_spread(mean, images**-0.5)
    return max(_FAINTEST, -NormalDist().inv_cdf(min(false_alarms / mean.size, 0.5) / 2) * usual)


def _persistence(excess: np.ndarray, threshold: float) -> np.ndarray:
    """The mean over the threshold, where it and most single images exceed that; else zero."""
    mean = excess.mean(axis=0)
    usually = (excess * np.sign(mean) > threshold).mean(axis=0) > 0.5
    return np.where(usually & (np.abs(mean) > threshold), mean / threshold, 0)


def _median_artefacts(readings: Readings, pool: np.ndarray) -> np.ndarray:
    """A bright column lifts the median beside it, so that its neighbours look a little dark."""
    mean = readings.residual[pool].mean(axis=0)
    near = np.lib.stride_tricks.sliding_window_view(
        np.pad(mean, COLUMN_REACH), 2 * COLUMN_REACH + 1
    )
    return np.where(mean > 0, -near.min(axis=1), near.max(axis=1)) > np.abs(mean)


def _erase(mean: np.ndarray, lines: Candidates) -> None:
    """Keep a defective column, and the artefacts beside it, from being found again as pixels.

    A pixel that stands far out from the rest of its column stays.
    """
    for column, sign in zip(lines.columns, lines.signs, strict=True):
        near = mean[:, max(column - 1, 0) : column + 2]
        near[near * sign < 0] = 0
        size = np.abs(mean[:, column])
        mean[size < np.quantile(size, 0.9) + LIMIT / 2, column] = 0


def _strongest(tests: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions that pass in any pool, and their signs."""
    best = tests[np.abs(tests).argmax(axis=0), np.arange(tests.shape[1])]
    passed = np.flatnonzero(best)
    kept = passed[_top(np.abs(best[passed]), most)]
    return kept, np.sign(best[kept]).astype(np.int64)


def _top(values: np.ndarray, most: int) -> np.ndarray:
    return np.sort(np.argsort(-values, kind="stable")[:most])
