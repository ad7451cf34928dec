"""Directional residual co-occurrences with the SVM."""

import numpy as np

import harness

from .features import rich_colour
from .features.rich import LINE, NAMES, rich


class RichSvm(harness.FeatureBaseline):
    """Co-occurrences of five noise residuals and of streaks, by direction, with an SVM."""

    name = "rich-svm"
    seconds_per_pixel = 2e-8
    min_size = LINE
    uses_colour = True

    def extract(self, patches: np.ndarray) -> np.ndarray:
        # The square root evens out the variance of rare and common pairs.
        return np.sqrt(rich(patches), dtype=np.float32)

    def feature_names(self) -> list[str]:
        return [f"rich_{name}" for name in NAMES]

    def extract_colour(self, patches: np.ndarray) -> np.ndarray:
        return np.sqrt(rich_colour.rich_colour(patches), dtype=np.float32)

    def colour_feature_names(self) -> list[str]:
        return [f"rich_{name}" for name in rich_colour.NAMES]


@harness.hookimpl
def harness_baselines() -> list[type[harness.Method]]:
    return [RichSvm]
