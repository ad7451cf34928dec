"""The 306 texture features of printer identification with the SVM."""

from typing import Literal

import numpy as np
from pydantic import PositiveInt, field_validator

import harness

from .features.texture import FAMILIES


class TextureSvm(harness.FeatureBaseline):
    """306 texture features in ten families, with an SVM."""

    name = "texture-svm"
    variants = ({}, {"select": "fusion"})
    seconds_per_pixel = 1.5e-7
    min_size = 3

    families: str = "all"
    """Some of glcm, dwt, gaussian, log, unsharp, wiener, gabor, haralick, sfta, lbp: `glcm+lbp`."""
    ink: bool = False
    """Take the glcm family only from the pixels darker than the patch's Otsu threshold."""
    keep: PositiveInt | Literal["auto"] = 222
    """How many features `select` keeps; `auto` takes the best number on inner folds."""

    @field_validator("families")
    @classmethod
    def _in_one_spelling(cls, families: str) -> str:
        """The same choice must be the same configuration, however it was written."""
        chosen = set(FAMILIES if families == "all" else families.split("+"))
        if unknown := sorted(chosen - set(FAMILIES)):
            raise ValueError(
                f"'{unknown[0]}' is no family. Write all, or join some of these with '+': "
                f"{', '.join(FAMILIES)}."
            )
        return "all" if chosen == set(FAMILIES) else "+".join(f for f in FAMILIES if f in chosen)

    def extract(self, patches: np.ndarray) -> np.ndarray:
        return np.hstack([self._family(name, patches) for name in self._chosen()])

    def feature_names(self) -> list[str]:
        return [f"{family}_{name}" for family in self._chosen() for name in FAMILIES[family].names]

    def _chosen(self) -> list[str]:
        return list(FAMILIES) if self.families == "all" else self.families.split("+")

    def _family(self, name: str, patches: np.ndarray) -> np.ndarray:
        values = FAMILIES[name].extract(patches, **({"ink": self.ink} if name == "glcm" else {}))
        # As in lbp-svm and glcm-svm: standardising alone would leave the heavy tails.
        return np.sqrt(values) if name == "lbp" else np.arcsinh(values)


@harness.hookimpl
def harness_baselines() -> list[type[harness.Method]]:
    return [TextureSvm]
