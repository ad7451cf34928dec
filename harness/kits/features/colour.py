"""The planes of a colour patch on which a grey feature function is run."""

from collections.abc import Iterator

import numpy as np

PLANES = ("red", "green", "blue", "red_less_green", "blue_less_green")


def planes(patches: np.ndarray) -> Iterator[np.ndarray]:
    """Each of `PLANES`, from (n, 3, height, width). A difference of zero is middle grey."""
    red, green, blue = np.ascontiguousarray(patches.swapaxes(0, 1))
    yield from (red, green, blue)
    white = np.iinfo(patches.dtype).max
    middle = 128 * (white // 255)
    for plane in (red, blue):
        yield (plane.astype(np.int32) - green + middle).clip(0, white).astype(patches.dtype)
