"""A device's fingerprint, from images that may be turned or cropped against one another."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np

from .blocks import BLOCK, block_mean_squares, per_pixel
from .matching import Pattern, Placement, best_match
from .noise import Noise
from .pce import PERIOD, pce

ALIGNED = 9.0
"""The score at which an image is taken to match the images before it: chance is 1 in 700."""
PEAK = 3.0
"""A frequency this many times as strong as its neighbours belongs to a periodic pattern."""
BORDER = 4
"""What the filters leave of a scene or a periodic pattern gathers in so many outer pixels."""
COMPARED = 512
TINY = 1e-30


def enrolment_order(sizes: Sequence[tuple[int, int]]) -> list[int]:
    """The first image gives the fingerprint its size: the commonest, and of those the largest.

    Images that need no quarter turn come next, so that the others meet a strong fingerprint.
    """
    either_way, as_given = Counter(frozenset(size) for size in sizes), Counter(sizes)
    ranks = [
        (either_way[frozenset(size)], size[0] * size[1], as_given[size], size) for size in sizes
    ]
    return sorted(range(len(sizes)), key=ranks.__getitem__, reverse=True)


def maximum_likelihood(noises: Iterable[Noise]) -> tuple[np.ndarray, int]:
    """The estimate, and how many images had scarce noise, or a turn or offset that was a guess."""
    noises = iter(noises)
    first = next(noises)
    total, weights, doubtful = first.weighted, first.weights(), 0
    if first.scarce:
        total[:], weights[:], doubtful = 0, 0, 1
    for noise in noises:
        if noise.scarce:
            doubtful += 1
            continue
        image = Pattern(noise.weighted)
        match = best_match(image, Pattern(total))
        placement = match.placement
        if match.score < ALIGNED and image.values.shape == total.shape:
            placement = Placement(0, 0, 0)
        elif match.score < ALIGNED:
            doubtful += 1
        part, addition = placement.overlap(total, image.turned(placement.turns))
        part += addition
        part, addition = placement.overlap(
            weights, np.rot90(noise.weights(), placement.turns, (1, 2))
        )
        part += addition
    # Where the images say less than usual, the estimate is drawn towards zero.
    total /= np.maximum(weights, np.median(weights[:, ::BLOCK, ::BLOCK]) + TINY, out=weights)
    return total, doubtful


def prepare(estimate: np.ndarray, clean: bool) -> None:
    """Make an estimate fit for `best_match`, in place: evenly strong, and with a flat spectrum."""
    for plane in estimate:
        if clean:
            _remove_mean_block(plane)
        _damp_noisy_blocks(plane)
        whiten(plane, clean)
        plane[:BORDER] = plane[-BORDER:] = plane[:, :BORDER] = plane[:, -BORDER:] = 0


def highest_mutual_pce(fingerprints: Sequence[np.ndarray]) -> float:
    """Of the pairs of fingerprints of one size, in the middle `COMPARED` px each way."""

    def middle(values: np.ndarray) -> np.ndarray:
        top, left = (max(side - COMPARED, 0) // 2 // BLOCK * BLOCK for side in values.shape[1:])
        return values[:, top : top + COMPARED, left : left + COMPARED]

    pairs = combinations(fingerprints, 2)
    return max((pce(middle(a), middle(b)) for a, b in pairs if a.shape == b.shape), default=0.0)


def _remove_mean_block(plane: np.ndarray) -> None:
    """Compression works in blocks of up to 16 px, and leaves the same pattern in each."""
    rows, columns = np.floor_divide(plane.shape, BLOCK)
    # The mean of a few blocks would be much of the fingerprint itself.
    if rows * columns >= 16:
        blocks = plane[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns, BLOCK)
        band = np.tile(blocks.mean(axis=0).mean(axis=1), columns + 1)[:, : plane.shape[1]]
        for phase, row in enumerate(band):
            plane[phase::BLOCK] -= row


def _damp_noisy_blocks(plane: np.ndarray) -> None:
    """PRNU is equally strong everywhere. A stronger block is error, a scene's detail or a logo."""
    variances = block_mean_squares(plane, BLOCK)
    if variances.any():
        usual = np.median(variances[variances > 0])
        factors = np.minimum(1, 1.5 * usual / (variances + TINY)) / np.sqrt(usual)
        plane *= per_pixel(factors * (variances < 4 * usual), *plane.shape)


def whiten(plane: np.ndarray, clean: bool) -> None:
    """Flatten the spectrum, in place. With `clean`, drop the periodic patterns from it."""
    from scipy import fft

    height, width = plane.shape
    padded = [PERIOD * fft.next_fast_len(-(-side // PERIOD), real=True) for side in plane.shape]
    spectrum = fft.rfft2(plane, padded, norm="ortho")
    magnitudes = np.abs(spectrum)
    if clean:
        # These frequencies hold the means of rows and columns, and all that repeats every 8 px.
        magnitudes[:: padded[0] // PERIOD] = 0
        magnitudes[:, :: padded[1] // PERIOD] = 0
        # Twice, since a high peak hides the lower ones beside it.
        for _ in range(2):
            magnitudes *= magnitudes < PEAK * _local_strength(magnitudes)
    spectrum *= (magnitudes > 0) / _local_strength(magnitudes)
    plane[:] = fft.irfft2(spectrum, padded, norm="ortho", overwrite_x=True)[:height, :width]


def _local_strength(magnitudes: np.ndarray) -> np.ndarray:
    return per_pixel(np.sqrt(block_mean_squares(magnitudes, BLOCK) + TINY), *magnitudes.shape)
