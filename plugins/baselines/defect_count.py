"""Date an image by how many of its sensor's defects it shows."""

from typing import Any

import numpy as np

import harness

from .sensor.defects import DefectMethod
from .sensor.onsets import Likelihood, masked_mean
from .sensor.readings import Readings


class DefectCount(DefectMethod):
    """Defects accumulate, so count them: the class with the nearest mean count wins."""

    name = "defect-count"
    score_meaning = "minus the gap between the image's count of defects and the class's mean count"

    def likelihood(self, readings: Readings) -> Likelihood:
        excess = readings.excess()
        return lambda alike: -((excess - masked_mean(excess, alike)) ** 2 * alike).sum(axis=0) / 2

    def learn(self, readings: Readings, active: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        excess, after = readings.excess(), active[labels]
        thresholds = (masked_mean(excess, after) + masked_mean(excess, ~after)) / 2
        counts = (excess > thresholds).sum(axis=1)
        return {
            "thresholds": thresholds,
            "counts": np.bincount(labels, counts) / np.bincount(labels),
        }

    def class_scores(self, fitted: dict[str, Any], readings: Readings) -> np.ndarray:
        counts = (readings.excess() > fitted["thresholds"]).sum(axis=1)
        return -np.abs(counts[:, None] - fitted["counts"])


@harness.hookimpl
def harness_baselines() -> list[type[harness.Method]]:
    return [DefectCount]
