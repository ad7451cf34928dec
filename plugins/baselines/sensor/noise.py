"""An image's noise, weighted by how much it says about the sensor, and its form in the cache.

In each block of an image, residual = intensity x PRNU + noise of the block's own variance. The
likelihood of the PRNU then depends on the image through two arrays alone: residual x intensity /
variance, and its weight, intensity² / variance (Chen, Fridrich, Goljan and Lukas).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .blocks import BLOCK, block_detail, block_grid, block_mean_squares, pack, per_pixel, unpack
from .wavelet import LEAST_VARIANCE, noise_residual

LEAST_NOISE = 2.0
"""In grey levels. JPEG empties the band in which noise is measured, and a filter that assumes too
little gives a residual that depends on where a crop begins."""
WHITE = 0.98
"""A pixel above this share of the greatest value is saturated."""
LEAST_NOISY_SHARE = 1 / 8


@dataclass(frozen=True)
class Noise:
    weighted: np.ndarray
    """(planes, height, width): residual x intensity / variance."""
    block_weights: np.ndarray

    @classmethod
    def decode(cls, row: np.ndarray, shape: tuple[int, int, int]) -> Self:
        """Undo `encode` for an image of this shape."""
        scales, weights, codes = _parts(row, shape)
        weighted = np.empty(shape, np.float32)
        for arrays in zip(codes, scales, weighted, strict=True):
            unpack(*arrays)
        return cls(weighted, weights)

    @property
    def scarce(self) -> bool:
        """Whether so few blocks hold noise that it may be the outlines of a drawing or print."""
        return bool((self.block_weights > 0).mean() < LEAST_NOISY_SHARE)

    def weights(self) -> np.ndarray:
        return per_pixel(self.block_weights, *self.weighted.shape[1:])


def encode(image: np.ndarray, levels: int, sigma: float, clean: bool) -> np.ndarray:
    """The noise of an image of (planes, height, width), as one row of bytes."""
    row = np.empty(encoded_size(*image.shape), np.uint8)
    for plane, scales, weights, codes in zip(image, *_parts(row, image.shape), strict=True):
        residual = noise_residual(plane, levels, sigma, LEAST_NOISE)
        if clean:
            remove_row_and_column_means(residual)
        variances = block_mean_squares(residual, BLOCK)
        deviations = np.sqrt(np.maximum(variances, LEAST_VARIANCE))
        pack(residual, deviations, codes)
        # Every fourth pixel is enough for a block's brightness.
        sparse = plane[::4, ::4].astype(np.float32)
        intensities = np.sqrt(block_mean_squares(sparse, BLOCK // 4))
        white = (sparse > WHITE * np.iinfo(image.dtype).max).astype(np.float32)
        saturated = block_mean_squares(white, BLOCK // 4) > 1 / 8
        precisions = _precisions(variances, block_detail(plane), saturated)
        scales[:] = intensities * precisions * deviations
        weights[:] = intensities**2 * precisions
    return row


def encoded_size(planes: int, height: int, width: int) -> int:
    rows, columns = block_grid(height, width)
    return planes * (8 * rows * columns + (height + 1) // 2 * width)


def remove_row_and_column_means(residual: np.ndarray) -> None:
    residual -= residual.mean(axis=0)
    residual -= residual.mean(axis=1, keepdims=True)


def _precisions(variances: np.ndarray, detail: np.ndarray, saturated: np.ndarray) -> np.ndarray:
    """1 / variance, but less in blocks whose residual is not the sensor's noise.

    Saturation and compression take away the PRNU with the noise. Where the image has more detail
    than its residual, much of the residual is the scene.
    """
    noisy = (np.minimum(variances, detail) > LEAST_VARIANCE) & ~saturated
    if not noisy.any():
        return np.zeros_like(variances)
    variances = variances + np.quantile(variances[noisy], 0.25) / 4 + LEAST_VARIANCE
    return noisy * variances / np.maximum(variances, detail) ** 2


def _parts(row: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """Views of a row: each block's scale and weight, and the residual at four bits a pixel."""
    planes, height, width = shape
    rows, columns = block_grid(height, width)
    blocks, codes = np.split(row, [8 * planes * rows * columns])
    scales, weights = blocks.view(np.float32).reshape(2, planes, rows, columns)
    return scales, weights, codes.reshape(planes, -1, width)
