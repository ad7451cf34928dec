"""Signed, 32-bit and floating-point samples, which instruments use for plain counts."""

import numpy as np

from harness.data.header import Unreadable


def whole_counts(samples: np.ndarray) -> np.ndarray:
    """The same values as `uint16`. Scaling or rounding them would alter the evidence."""
    with np.errstate(invalid="ignore"):
        counts = samples.astype(np.uint16)
    if np.array_equal(counts, samples):
        return counts
    finite = samples[np.isfinite(samples)]
    found = []
    if finite.size:
        found.append(f"run from {finite.min().item():.8g} to {finite.max().item():.8g}")
    if (finite % 1).any():
        found.append("include fractions")
    if finite.size < samples.size:
        found.append("include NaN or infinity")
    raise Unreadable(
        f"its {samples.dtype.name} values {' and '.join(found)}, and only whole numbers from 0 to "
        "65535 can be held exactly; use the uncalibrated frames, or convert all images with one "
        "offset and scale"
    )
