"""The convolution texture gradient filter with the SVM."""

import numpy as np

import harness

from .features.ctgf import NAMES, ctgf


class CtgfSvm(harness.FeatureBaseline):
    """A histogram of 3x3 sums over the pixels with a gentle gradient, with an SVM."""

    name = "ctgf-svm"
    seconds_per_pixel = 2e-9
    min_size = 3

    def extract(self, patches: np.ndarray) -> np.ndarray:
        # The square root evens out the variance of rare and common sums.
        return np.sqrt(ctgf(patches), dtype=np.float32)

    def feature_names(self) -> list[str]:
        return [f"ctgf_{name}" for name in NAMES]


@harness.hookimpl
def harness_baselines() -> list[type[harness.Method]]:
    return [CtgfSvm]
