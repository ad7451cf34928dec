"""Intervals and paired tests for the protocols that withhold devices.

Their scores are claims about new devices, and pairs that share an image, a group or a device are
not independent. So the score is computed again without each device and without each group, and
the two jackknife variances are added. Both hold the noise of single cells (one device's images in
one group), so that is taken off once, as in two-way clustering.

A few devices can all agree by chance, so each end of an interval also assumes one more device: one
at chance for the worse end, and a perfect one for the other.

`python -m benchmarks.withholding` measures the coverage and the error rates.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from harness.analysis.inference import ALPHA, Difference, GroupScores, Interval
from harness.core.records import Catalogue, Fold
from harness.evaluation.metrics import Metric

MOST_BLOCKS = 20
"""More devices or groups than this are left out several at a time."""
LARGEST_VARIANCE = 0.25
"""Of any fraction. It stands in when one device or group is all that a score rests on."""
LEAST_DIFFERENCE = 0.01
"""The least by which two methods are taken to differ on the one more device."""


class Jackknife(NamedTuple):
    value: float
    without_device: np.ndarray
    without_group: np.ndarray
    without_cell: np.ndarray
    """The value without each block in turn; NaN where it then has none."""
    devices: int
    """How many were withheld and tested."""

    @classmethod
    def of(cls, metric: Metric, folds: Sequence[Fold], catalogue: Catalogue) -> Self:
        assert metric.measure is not None
        measure = metric.measure(folds, catalogue)
        tested = np.concatenate([fold.tested for fold in folds])

        def without_each(owners: np.ndarray) -> np.ndarray:
            present = np.unique(owners[tested])
            blocks = np.searchsorted(present, owners) % MOST_BLOCKS
            count = min(len(present), MOST_BLOCKS)
            return np.array([measure(blocks != block) for block in range(count)], float)

        withheld = set()
        for fold in folds:
            labels = np.unique(catalogue.labels[fold.tested])
            withheld.update(labels[np.isinf(fold.scores[0, labels])].tolist())
        value = metric.over(folds, catalogue)
        assert value is not None
        labels, groups = catalogue.labels, catalogue.groups
        cells = np.unique(groups * len(catalogue.classes) + labels, return_inverse=True)[1]
        # In their own order, a block of cells could be one device.
        cells = np.random.default_rng(0).permutation(cells.max() + 1)[cells]
        return cls(
            value, without_each(labels), without_each(groups), without_each(cells), len(withheld)
        )

    def interval(self, chance: float, perfect: float, alpha: float = ALPHA) -> Interval:
        ends = [self.value]
        for extra, outwards in (chance, chance - perfect), (perfect, perfect - chance):
            shift = (extra - self.value) / (self.devices + 1)
            margin = -stdtrit(self._degrees_of_freedom, alpha / 2) * self._error(shift)
            ends.append(self.value + shift + np.sign(outwards) * margin)
        return Interval(self.value, max(float(min(ends)), 0.0), min(float(max(ends)), 1.0))

    def minus(self, other: "Jackknife") -> Difference:
        """Both come from the same folds."""
        mean = round(self.value - other.value, 12)
        paired = Jackknife(
            mean,
            self.without_device - other.without_device,
            self.without_group - other.without_group,
            self.without_cell - other.without_cell,
            self.devices,
        )
        shift = max(abs(mean), LEAST_DIFFERENCE) / (self.devices + 1)
        return Difference(mean, paired._error(shift), self._degrees_of_freedom)

    def pseudo_values(self) -> GroupScores:
        """One for each device and each group. Their mean is the value, with no less variance."""
        scores, weights = [], []
        for without in self.without_device, self.without_group:
            known, count = np.where(np.isnan(without), self.value, without), len(without)
            # Each of the two kinds has half the weight, so its deviations are doubled.
            scores += (self.value + 2 * (count - 1) * (known.mean() - known)).tolist()
            weights += [0.5 / count] * count
        indices = [*range(len(self.without_device)), *(MOST_BLOCKS + np.arange(count))]
        return GroupScores(np.array(indices), np.array(scores), np.array(weights), np.empty(0), 1)

    @property
    def _degrees_of_freedom(self) -> float:
        return max(min(self.devices, len(self.without_group)) - 1, 1)

    def _error(self, shift: float) -> float:
        """The standard error, when the one more device moves the value by `shift`."""
        device, group, cell = (
            (len(values) - 1) * values.var()
            for values in (self.without_device, self.without_group, self.without_cell)
        )
        variance = np.max([device + group - cell, device, group])
        return float((LARGEST_VARIANCE if np.isnan(variance) else variance) + shift**2) ** 0.5
