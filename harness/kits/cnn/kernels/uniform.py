"""Uniform random weights at the speed of memory."""

import numpy as np

from harness.kits.cnn.kernels.support import kernel, share


@kernel
def fill_uniform(
    part: int, parts: int, out: np.ndarray, low: float, high: float, seed: int
) -> None:
    """SplitMix64, whose every value follows from its position, so that the loop vectorises."""
    start, unit = np.float32(low), np.float32((high - low) / 2**24)
    first, last = share(len(out), part, parts)
    some = out[first:last]
    for at in range(len(some)):
        bits = np.uint64(seed) + np.uint64(first + at) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        some[at] = start + unit * np.float32(np.int32(bits >> np.uint64(40)))
