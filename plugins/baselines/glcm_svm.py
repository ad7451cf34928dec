"""Grey-level co-occurrence features with the SVM."""

import numpy as np

import harness

from .features.glcm import NAMES_BY_ANGLE, glcm


class GlcmSvm(harness.FeatureBaseline):
    """Co-occurrence statistics of neighbouring grey levels at four angles, with an SVM."""

    name = "glcm-svm"
    seconds_per_pixel = 1.5e-8
    min_size = 2

    ink: bool = False
    """Count only the pixels darker than the patch's Otsu threshold."""

    def extract(self, patches: np.ndarray) -> np.ndarray:
        # The moments span many orders of magnitude, which standardising alone would not even out.
        return np.arcsinh(glcm(patches, self.ink, by_angle=True))

    def feature_names(self) -> list[str]:
        return [f"glcm_{name}" for name in NAMES_BY_ANGLE]


@harness.hookimpl
def harness_baselines() -> list[type[harness.Method]]:
    return [GlcmSvm]
