"""No cutting at all."""

import numpy as np

import harness


class Whole(harness.Patcher):
    """The image itself, as for ready-cut crops."""

    name = "whole"
    default_for = "crops"

    def locate(self, image: np.ndarray, rng: np.random.Generator) -> harness.Layout:
        height, width = image.shape
        return harness.Layout([[[0, 0]]], (height, width))


@harness.hookimpl
def harness_patchers() -> list[type[harness.Patcher]]:
    return [Whole]
