"""Second-order SPAM with the SVM."""

from typing import Literal

import numpy as np

import harness

from .features.spam import NAMES, spam


class SpamSvm(harness.FeatureBaseline):
    """686 probabilities of three successive pixel differences, with an SVM."""

    name = "spam-svm"
    seconds_per_pixel = 7e-9
    min_size = 4

    probabilities: Literal["joint", "transition"] = "joint"
    """`transition` is as published, but noisy on small patches, where many pairs are rare."""

    def extract(self, patches: np.ndarray) -> np.ndarray:
        return spam(patches, joint=self.probabilities == "joint")

    def feature_names(self) -> list[str]:
        return [f"spam_{name}" for name in NAMES]


@harness.hookimpl
def harness_baselines() -> list[type[harness.Method]]:
    return [SpamSvm]
