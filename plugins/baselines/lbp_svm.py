"""Local binary patterns with the SVM."""

import numpy as np

import harness

from .features.lbp import NAMES, lbp


class LbpSvm(harness.FeatureBaseline):
    """The histogram of 59 uniform local binary patterns, with an SVM."""

    name = "lbp-svm"
    seconds_per_pixel = 2e-9
    min_size = 3

    def extract(self, patches: np.ndarray) -> np.ndarray:
        # The square root evens out the variance of rare and common patterns.
        return np.sqrt(lbp(patches))

    def feature_names(self) -> list[str]:
        return [f"lbp_{name}" for name in NAMES]


@harness.hookimpl
def harness_baselines() -> list[type[harness.Method]]:
    return [LbpSvm]
