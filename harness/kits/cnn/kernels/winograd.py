"""The tables that halve a deep convolution's multiplications, by Winograd's algorithm.

A band of eight input rows, and the kernel's rows, are each mixed into eight *planes*. Within a
plane the kernel is one row high, and a band's output rows are mixtures of the planes' results.
Only the vertical axis is treated so, since both would round several times worse.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from harness.kits.cnn.kernels.plan import Pair, TileProduct, grid, plan, pooled_size, product, reach
from harness.kits.cnn.kernels.simd import WIDTH

POINTS = np.array([(0, 1), (1, 1), (-1, 1), (2, 1), (-2, 1), (1, 2), (-1, 2), (1, 0)])
"""Where the polynomials are taken, one for each plane, as fractions. The last is infinity."""
PLANES = len(POINTS)
TILE_OVERHEAD = 6
"""What starting and storing a tile costs, counted in its steps."""


class Mixture(NamedTuple):
    """A product whose left side is a small, fixed matrix."""

    step: TileProduct
    matrix: np.ndarray
    size: int
    """Of its output."""


class Bands(NamedTuple):
    padded_size: int
    weights: Mixture
    inputs: Mixture
    within: TileProduct
    """The convolution in the first plane."""
    strides: tuple[int, int, int]
    """From plane to plane in the results, the inputs and the weights."""
    outputs: Mixture


def powers(count: int) -> np.ndarray:
    """The matrix that takes a polynomial of so many coefficients at every point."""
    exponents = np.arange(count)
    return POINTS[:, :1] ** exponents * POINTS[:, 1:] ** exponents[::-1]


def mixture(matrix: np.ndarray, row: int, strides: Pair, *parts: tuple[int, int, int]) -> Mixture:
    """Mix rows of `row` floats. Each pair of strides is that of the output, then of the input.

    `parts` repeats it: a count, and the strides from one to the next.
    """
    (outs, ins), chunks = matrix.shape, (math.ceil(row / WIDTH), WIDTH)
    out, source = (grid(*((p[0], p[side]) for p in parts), chunks) for side in (1, 2))
    left = [grid((outs, ins)), np.arange(ins)]
    step = product([grid((outs, strides[0])), out], left, source, strides[1])
    return Mixture(step, matrix.astype(np.float32).ravel(), reach(step))


def effort(step: TileProduct) -> int:
    return len(step.a_rows) * len(step.b_panels) * (len(step.a_steps) + TILE_OVERHEAD)


@lru_cache(64)
def bands(
    size: Pair, shape: tuple[int, ...], padding: Pair, pool: Pair, stride: Pair
) -> Bands | None:
    """None where the plain product is about as fast."""
    tall, whole = shape[2], plan(size, shape, padding, pool, stride)
    if tall > 5:
        return None
    direct, row, maps_row = whole.forward, whole.padded_row, whole.maps_row
    height = (pooled_size(size, (tall, shape[3]), padding, pool, stride)[0] - 1) * stride[0]
    rows, run, panels = PLANES + 1 - tall, len(direct.a_steps) // tall, len(direct.b_panels)
    count, filters = math.ceil((height + pool[0]) / rows), run * WIDTH
    # A plane is laid out like the first rows of the plain product.
    first = slice(count * maps_row // (panels * WIDTH))
    out, left = direct.out_rows[first], direct.a_rows[first]
    right = grid((panels, PLANES * filters))
    within = product([out, direct.out_panels], [left, direct.a_steps[:run]], right, WIDTH)
    results, plane = reach(within), (math.ceil((count * row + run) / WIDTH) + 1) * WIDTH

    each_panel = (panels, PLANES * filters, tall * filters)
    weights = mixture(powers(tall), filters, (filters, filters), each_panel)
    inputs = mixture(np.linalg.inv(powers(PLANES)).T, row, (plane, row), (count, row, rows * row))
    each_band = (count, rows * maps_row, maps_row)
    outputs = mixture(powers(rows).T, maps_row, (maps_row, results), each_band)
    if effort(inputs.step) + PLANES * effort(within) + effort(outputs.step) > 0.7 * effort(direct):
        return None
    padded_size = max(whole.padded_size, (count * rows + tall - 1) * row + WIDTH)
    inputs = inputs._replace(size=max(inputs.size, PLANES * plane))
    return Bands(padded_size, weights, inputs, within, (results, plane, filters), outputs)
