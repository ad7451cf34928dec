"""What the patchers share."""

import numpy as np

from harness import Inapplicable


def require(image: np.ndarray, height: int, width: int, what: str) -> None:
    """Refuse an image that is smaller than what is to be cut from it."""
    if image.shape[0] < height or image.shape[1] < width:
        raise Inapplicable(
            f"the image is {image.shape[1]}x{image.shape[0]} px, too small for {what}, which "
            f"needs {width}x{height} px; choose a smaller size"
        )


def lattice(tops: np.ndarray, lefts: np.ndarray) -> np.ndarray:
    """Every (top, left), with shape (tops, lefts, 2)."""
    return np.stack(np.meshgrid(tops, lefts, indexing="ij"), axis=-1)
