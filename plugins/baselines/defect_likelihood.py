"""Date an image by the likelihood of its defects' values, after Fridrich and Goljan."""

from typing import Any

import numpy as np

import harness

from .sensor.defects import DefectMethod
from .sensor.onsets import Likelihood, masked_mean
from .sensor.readings import Readings

FREEDOM = 4
"""Errors follow Student's t, so that one star or edge cannot outvote the other defects."""
PRIOR_IMAGES = 2
"""A variance starts from this many images of plain noise, since a period may have very few."""
ROUNDS = 4


class DefectLikelihood(DefectMethod):
    """Fit each defect's gain and offset before and after its onset; sum the log-likelihoods."""

    name = "defect-likelihood"
    score_meaning = "log-likelihood of the image's defects in the class, less the classes' mean"

    def likelihood(self, readings: Readings) -> Likelihood:
        return lambda alike: (log_density(readings, regress(readings, alike)) * alike).sum(axis=0)

    def learn(self, readings: Readings, active: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        after = active[labels]
        return {
            "before": regress(readings, ~after),
            "after": regress(readings, after),
            "active": active,
        }

    def class_scores(self, fitted: dict[str, Any], readings: Readings) -> np.ndarray:
        evidence = log_density(readings, fitted["after"]) - log_density(readings, fitted["before"])
        scores = np.array([(row * fitted["active"]).sum(axis=1) for row in evidence])
        return scores - scores.mean(axis=1, keepdims=True)


def regress(readings: Readings, alike: np.ndarray) -> np.ndarray:
    """Each defect's gain, offset and variance (in units of noise), over the images in a mask."""
    residual, intensity, noise = readings
    precision, images = noise**-2, alike.sum(axis=0)
    # One pseudo-image as far out as the intensities usually are holds the gain at zero. Without
    # it, a few images of nearly one intensity would give any slope.
    ridge = (intensity.var(axis=0) + (0.1 * intensity.mean(axis=0)) ** 2 + 1) / images
    trust = alike.astype(np.float64)
    for _ in range(ROUNDS):
        weights = trust * precision
        centre, level = masked_mean(intensity, weights), masked_mean(residual, weights)
        across = intensity - centre
        gain = masked_mean(across * residual, weights) / (masked_mean(across**2, weights) + ridge)
        errors = (residual - level - gain * across) ** 2 * precision
        variance = ((trust * errors).sum(axis=0) + PRIOR_IMAGES) / (images + PRIOR_IMAGES)
        trust = alike * (FREEDOM + 1) / (FREEDOM + errors / variance)
    return np.array([gain, level - gain * centre, variance])


def log_density(readings: Readings, model: np.ndarray) -> np.ndarray:
    """Of each reading, less the terms that are the same under every model."""
    gain, offset, variance = model
    errors = ((readings.residual - gain * readings.intensity - offset) / readings.noise) ** 2
    return -(np.log(variance) + (FREEDOM + 1) * np.log1p(errors / (FREEDOM * variance))) / 2


@harness.hookimpl
def harness_baselines() -> list[type[harness.Method]]:
    return [DefectLikelihood]
