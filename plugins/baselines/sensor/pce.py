"""Peak-to-correlation energy (PCE), and its distribution for an image of another device.

There the signed square root of a PCE is a standard normal variable.
"""

import numpy as np

PERIOD = 8
"""Of JPEG's blocks, and so also of a colour filter array."""
CELLS = 16
"""A correlation is also summed in about this many cells down and across."""
LOWEST_ROOT = -5.0


def pce(fingerprint: np.ndarray, noise: np.ndarray, corner: tuple[int, int] = (0, 0)) -> float:
    """Of two aligned arrays of (planes, height, width), with the sign of their correlation.

    The energy is the larger of two estimates of the peak's variance by chance. The first is the
    usual one, the mean square of the cross-correlation over all shifts; as the fingerprint's
    spectrum is flat, it needs no transform. The second, from how the cells differ, also holds
    where the two share a JPEG grid, a few hot pixels or a logo. `corner` is where the arrays begin
    in the whole fingerprint, so that no cell cuts through a JPEG block.
    """
    over_shifts = (_plane_products(fingerprint) * _plane_products(noise)).sum() / noise[0].size
    if over_shifts <= 0:
        return 0.0
    cells, strengths = _cell_sums(fingerprint, noise, corner), _cell_sums(noise, noise, corner)
    peak = cells.sum()
    # A true match is spread over the cells as the weighted noise is.
    over_cells = np.square(cells - peak * strengths / strengths.sum()).sum()
    # Being an estimate, it gives the tails of Student's t. This undoes them up to a PCE of 50.
    over_cells *= 1 + 25 / cells.size
    return float(peak * abs(peak) / max(over_shifts, over_cells))


def discounted(highest: float, tried: int) -> float:
    """The PCE that one trial reaches as seldom as the best of `tried` reaches `highest` (Sidak)."""
    from scipy.special import log_ndtr, ndtri_exp

    if highest == 0:  # One of the two holds no noise.
        return 0.0
    root = np.sign(highest) * np.sqrt(abs(highest))
    # Far out in the tail, the chance that none of the trials gets there rounds to 1.
    if root > 8:
        root = -ndtri_exp(np.log(tried) + log_ndtr(-root))
    else:
        root = max(ndtri_exp(tried * log_ndtr(root)), LOWEST_ROOT)
    return float(root * abs(root))


def critical_value(false_alarm: float, devices: int) -> float:
    """What the highest of the devices' discounted PCEs exceeds with this probability at most."""
    from scipy.special import ndtri

    return float(ndtri(false_alarm / devices) ** 2)


def _cell_sums(first: np.ndarray, second: np.ndarray, corner: tuple[int, int]) -> np.ndarray:
    tops, lefts = map(_cell_edges, first.shape[1:], corner)
    bands = zip(np.split(first, tops, axis=1), np.split(second, tops, axis=1), strict=True)
    columns = np.array([np.einsum("pyx,pyx->x", *pair) for pair in bands], np.float64)
    return np.add.reduceat(columns, [0, *lefts], axis=1)


def _cell_edges(length: int, start: int) -> list[int]:
    step = PERIOD * max(1, round(length / CELLS / PERIOD))
    return list(range(step - start % PERIOD, length, step))


def _plane_products(values: np.ndarray) -> np.ndarray:
    """The dot product of each plane with each: the colours of a photograph share much noise."""
    return np.vecdot(values[:, None], values[None]).sum(axis=-1, dtype=np.float64)
