"""A few numbers an image for each property that settings or later processing can change."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from harness.patches.degrade import grey_level

BLOCK = 8
"""The side of a JPEG block."""
TILE, TILES = 128, 4
QUIET_SHARE = 0.15
"""Noise and sharpness are measured in the plainest blocks, where the scene matters least."""
ROUNDING = 1.5
"""A block that varies less than this holds mostly rounding error, which no blur changes."""
SPECK = 60
"""A speck is this many grey levels above or below all its neighbours."""
GRID_WINDOWS = 128
BORDER_SHARE = 16
"""The border is the outer sixteenth of each side."""


def excerpt(image: np.ndarray, tile: int = TILE) -> np.ndarray:
    """Of a large image, 4 by 4 tiles from all over it, joined with the JPEG grid intact."""
    for axis in (-2, -1):
        if (side := image.shape[axis]) > tile * TILES:
            starts = np.linspace(0, side - tile, TILES).astype(int) // BLOCK * BLOCK
            image = image.take((starts[:, None] + np.arange(tile)).ravel(), axis)
    # The measures below need two blocks each way.
    padding = [(0, max(0, 2 * BLOCK - side)) for side in image.shape[-2:]]
    return np.pad(image, padding if image.ndim == 2 else [(0, 0), *padding], "symmetric")


def brightness(part: np.ndarray) -> np.ndarray:
    """The mean, the standard deviation and five quantiles of an excerpt."""
    quantiles = np.quantile(part[::2, ::2], [0.02, 0.1, 0.5, 0.9, 0.98])
    return np.array([part.mean(), part.std(), *quantiles])


def shading(part: np.ndarray) -> np.ndarray:
    """The relative brightness of 4 by 4 regions. Taken from their light parts, it ignores text."""
    height, width = (side // TILES for side in part.shape)
    regions = part[: TILES * height, : TILES * width].reshape(TILES, height, TILES, width)
    cells = np.quantile(regions, 0.9, axis=(1, 3)).ravel() + 1
    return cells / cells.mean()


def noise(part: np.ndarray) -> np.ndarray:
    """The strength of fine detail in the plainest blocks, and the share of isolated specks."""
    fine = quiet_band_power(part)[1:].mean()
    values = part.astype(np.float32) / grey_level(part)
    around = [values[:-2, 1:-1], values[2:, 1:-1], values[1:-1, :-2], values[1:-1, 2:]]
    centre = values[1:-1, 1:-1]
    beyond = np.maximum(centre - np.max(around, axis=0), np.min(around, axis=0) - centre)
    return np.log([np.sqrt(fine) + 0.1, (beyond > SPECK).mean() + 1e-3])


def sharpness(part: np.ndarray) -> np.ndarray:
    """Each finer band's power over the coarsest's, in the plainest blocks that show anything."""
    power = _block_power(part)
    shown = power[power.mean(axis=1) > ROUNDING**2]
    if not len(shown):
        shown = power
    bands = np.log(_band_power(_quietest(shown)) + 0.05)
    return bands[1:] - bands[0]


def compression(part: np.ndarray) -> np.ndarray:
    """For each finer band, how many more DCT coefficients are near zero on one grid than on others.

    JPEG rounds them to zero, which stays visible after cropping and after saving losslessly.
    """
    values = part.astype(np.float32) / grey_level(part)
    span = 2 * BLOCK - 1
    windows = sliding_window_view(values, (span, span))[::BLOCK, ::BLOCK].reshape(-1, span, span)
    # Each window holds a block of each of the 64 possible grids.
    blocks = sliding_window_view(windows, (BLOCK, BLOCK), axis=(1, 2))
    detail = blocks[:, :: BLOCK - 1, :: BLOCK - 1].std(axis=(3, 4)).min(axis=(1, 2))
    busiest = blocks[np.argsort(-detail)[:GRID_WINDOWS]]
    size = np.abs(busiest.reshape(-1, BLOCK**2) @ dct_matrix()).reshape(len(busiest), BLOCK**2, -1)
    near_zero = np.exp(-size).mean(axis=0) @ band_weights().T
    # A blank block has zeros in every band, and JPEG mostly in the finer ones.
    by_grid = near_zero[:, 1:] - near_zero[:, :1]
    return by_grid[by_grid.sum(axis=1).argmax()] - np.median(by_grid, axis=0)


def border_depths(side: int) -> list[int]:
    """The distances from the edge that divide the border into bands: 0, 1, 2, 4 and so on."""
    deepest = max(1, side // BORDER_SHARE)
    return [0, *(2**power for power in range(deepest.bit_length()) if 2**power < deepest), deepest]


def borders(image: np.ndarray, depths: list[int]) -> np.ndarray:
    """How each band's level and roughness differ from those just inside the border.

    In grey levels, with shape (bands, 4 edges, 2).
    """
    limits = [*depths, 2 * depths[-1]]
    edges = []
    for view in (image, image[::-1], image.T, image.T[::-1]):
        rows = view.take(np.arange(limits[-1]), axis=0, mode="clip").astype(np.float32)
        steps = np.abs(np.diff(rows, axis=1, append=rows[:, -1:]))
        profile = np.column_stack([rows.mean(axis=1), steps.mean(axis=1)])
        bands = np.add.reduceat(profile, limits[:-1]) / np.diff(limits)[:, None]
        edges.append(bands[:-1] - bands[-1])
    return np.stack(edges, axis=1) / grey_level(image)


def quiet_band_power(part: np.ndarray) -> np.ndarray:
    """The power in four bands of frequency, from coarse to fine, in the plainest blocks."""
    return _band_power(_quietest(_block_power(part)))


def _block_power(part: np.ndarray) -> np.ndarray:
    blocks = sliding_window_view(part, (BLOCK, BLOCK))[::BLOCK, ::BLOCK].reshape(-1, BLOCK**2)
    return (blocks.astype(np.float32) @ dct_matrix()) ** 2


def _quietest(power: np.ndarray) -> np.ndarray:
    return power[np.argsort(power.sum(axis=1))[: 1 + int(QUIET_SHARE * len(power))]]


def _band_power(power: np.ndarray) -> np.ndarray:
    return band_weights() @ power.mean(axis=0)


@cache
def dct_matrix() -> np.ndarray:
    """Takes a flattened block to its 63 DCT coefficients, without the mean."""
    from scipy.fft import dct

    basis = dct(np.eye(BLOCK), norm="ortho")
    return np.kron(basis, basis)[:, 1:].astype(np.float32)


@cache
def band_weights() -> np.ndarray:
    """Averages those coefficients over four bands of frequency, from coarse to fine."""
    frequency = np.hypot(*np.indices((BLOCK, BLOCK))).ravel()[1:]
    members = np.digitize(frequency, [2.5, 4.5, 6.8]) == np.arange(4)[:, None]
    return members / members.sum(axis=1, keepdims=True)
