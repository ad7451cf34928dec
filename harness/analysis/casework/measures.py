"""What a questioned image must share with the training images, as a few numbers an aspect.

The audit's measures compare whole classes. These must judge one image, whatever it shows and
however it was cropped. Each is divided by its tolerance: a difference of 1 is the least that
counts. Saved models hold these numbers, so a change needs a new format of models.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from harness.analysis.audit.measures import BLOCK, band_weights, dct_matrix, excerpt

ASPECTS = {"compression": slice(0, 3), "resolution": slice(3, 5), "content": slice(5, 10)}
"""The columns of each."""
GRID_WINDOWS = 300
UNCOMPRESSED = np.array([0.003, 0.015, 0.06])
"""What `_jpeg_grid` typically finds in an image that was never compressed."""
COMPRESSION_TOLERANCE = 0.35
WINDOW, STEP = 16, 9
"""The step is odd, so that the windows meet a JPEG's grid at every offset."""


def measure(image: np.ndarray, level: float) -> np.ndarray:
    """`level` is the size of one grey level of 255."""
    part = excerpt(image).astype(np.float32) / np.float32(level)
    detail, fall = _spectrum(part)
    dark, *light = np.quantile(part[::2, ::2], [0.02, 0.5, 0.9])
    return np.array(
        [
            *np.log(_jpeg_grid(part) + UNCOMPRESSED) / COMPRESSION_TOLERANCE,
            fall / 0.2,
            _repeated_lines(part) / 0.01,
            dark / 80,
            *np.divide(light, 40),
            np.log(part.std() + 2) / 0.5,
            np.log(detail + 4),
        ]
    )


def shows_jpeg(measured: np.ndarray) -> np.ndarray:
    """For each row of measures, whether its JPEG grid stands out more than content can make it."""
    traces = np.exp(measured[:, ASPECTS["compression"]] * COMPRESSION_TOLERANCE) - UNCOMPRESSED
    return (traces > 4 * UNCOMPRESSED).any(axis=1)


def _jpeg_grid(part: np.ndarray) -> np.ndarray:
    """How far one of the 64 grids stands out by fine DCT coefficients that are zero, or small.

    Lines of text favour some rows of grids, and columns some columns. Only JPEG favours a single
    grid, so light compression is found once the means of its row and column are taken off. Heavy
    compression is found without that.
    """
    span = 2 * BLOCK - 1
    windows = sliding_window_view(part, (span, span))[::BLOCK, ::BLOCK].reshape(-1, span, span)
    # Clipping at black or white erases the rounding.
    unclipped = ((windows > part.min()) & (windows < part.max())).mean(axis=(1, 2))
    usable = np.where(windows.std(axis=(1, 2)) > 0.5, unclipped, -1)
    chosen = windows[np.argsort(-usable, kind="stable")[:GRID_WINDOWS]]
    blocks = sliding_window_view(chosen, (BLOCK, BLOCK), axis=(1, 2)).reshape(-1, BLOCK**2)
    fine = dct_matrix()[:, band_weights()[2:].any(axis=0)]
    size = np.abs(blocks @ fine).reshape(len(chosen), BLOCK, BLOCK, -1)
    zeros = np.maximum(1 - size, 0).mean(axis=3).mean(axis=0)
    small = -np.log(size + 0.5).mean(axis=3).mean(axis=0)
    single = [
        (grids - grids.mean(axis=0) - grids.mean(axis=1)[:, None] + grids.mean()).max()
        for grids in (zeros, small)
    ]
    return np.array([*single, small.max() - np.median(small)])


def _spectrum(part: np.ndarray) -> tuple[float, float]:
    """The power of coarse detail where there is most, and how the noise floor falls off.

    The floor runs under the peaks of text and halftone, and is nearly level in an untouched scan.
    Resampling by any factor lowers it at the highest frequencies.
    """
    from scipy.fft import rfft2

    windows = sliding_window_view(part, (WINDOW, WINDOW))[::STEP, ::STEP]
    windows = windows.reshape(-1, WINDOW, WINDOW)
    taper = np.hanning(WINDOW + 2)[1:-1].astype(np.float32)
    taper = np.outer(taper, taper) / (taper @ taper)
    power = np.abs(rfft2((windows - windows.mean(axis=(1, 2), keepdims=True)) * taper)) ** 2
    cycles = np.hypot(np.fft.fftfreq(WINDOW)[:, None], np.fft.rfftfreq(WINDOW))
    coarse = power[:, (cycles > 0.1) & (cycles <= 0.25)].mean(axis=1)
    # Where a window holds little more than rounding error, resampling changes nothing.
    spectrum = np.log(power[coarse >= min(0.9, coarse.max())] + 0.1).mean(axis=0)
    floor = np.quantile(spectrum[(cycles > 0.25) & (cycles <= 0.42)], 0.2)
    return coarse[coarse >= np.quantile(coarse, 2 / 3)].mean(), spectrum[
        cycles > 0.6
    ].mean() - floor


def _repeated_lines(part: np.ndarray) -> float:
    """The share of rows and columns that repeat a neighbour, as after a crude enlargement."""
    shares = []
    for lines in part, part.T:
        changed = (lines[1:] != lines[:-1]).mean(axis=1)
        amid_change = np.minimum(changed[:-2], changed[2:]) > 0.1
        shares.append((amid_change & (changed[1:-1] == 0)).mean())
    return min(shares)
