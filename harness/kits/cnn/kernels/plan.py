"""The tables that turn a convolution, a ReLU and a max-pool into products of small tiles.

Maps are channels-last. A product's row is `span` neighbouring output pixels with all of their
channels, so that 8 or 16 channels still fill a tile; its weights are the kernel's, repeated with
a shift for each pixel. The forward pass and both gradients are then one product with three sets
of tables.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from harness.kits.cnn.kernels.simd import AVX512, WIDTH

ROWS = 8 if AVX512 else 6
POOL_LANES = 8
"""A group's output channels must be a multiple of this."""
NO_WINNER = 255
"""Stands for the winner of a pooling window in which nothing passed the ReLU."""

Pair = tuple[int, int]


class TileProduct(NamedTuple):
    """out[out_rows[r] + out_panels[p] + j] = sum over k of
    a[a_rows[r] + a_steps[k]] * b[b_panels[p] + k * b_stride + j], for j below `WIDTH`."""

    out_rows: np.ndarray
    out_panels: np.ndarray
    a_rows: np.ndarray
    a_steps: np.ndarray
    b_panels: np.ndarray
    b_stride: int


class BlockPlan(NamedTuple):
    """For one group of one sample. `padded` holds its input, and `maps` its convolution."""

    padded_size: int
    padded_row: int
    padded_start: int
    maps_size: int
    maps_row: int
    corners: np.ndarray
    """Where each pooling window starts in `maps`."""
    window: np.ndarray
    """Where each of a window's pixels lies from there."""
    weights: np.ndarray
    """Which of the kernel's weights stands at each place of the product's; -1 for zero."""
    transposed: np.ndarray
    """The same for the input gradient."""
    forward: TileProduct
    weight_grad: TileProduct
    input_grad: TileProduct


def grid(*axes: Pair) -> np.ndarray:
    """The flat positions of a grid, from the (count, stride) of each axis."""
    return np.ravel(sum(np.ix_(*(np.arange(count) * stride for count, stride in axes))))


def product(out: list[np.ndarray], a: list[np.ndarray], b: np.ndarray, stride: int) -> TileProduct:
    """Fill up the last tile with rows that are written to the spare end of `out`."""
    spare = -len(a[0]) % ROWS
    beyond = out[0].max() + out[1].max() + WIDTH
    out_rows = np.pad(out[0], (0, spare), constant_values=beyond)
    return TileProduct(out_rows, out[1], np.pad(a[0], (0, spare)), a[1], b, stride)


def reach(step: TileProduct) -> int:
    """How large the `out` of a product must be, in whole tile rows."""
    return math.ceil((step.out_rows.max() + step.out_panels.max()) / WIDTH + 1) * WIDTH


def pooled_size(size: Pair, kernel: Pair, padding: Pair, pool: Pair, stride: Pair) -> Pair:
    height, width = (
        (side + 2 * pad - k + 1 - p) // s + 1
        for side, k, pad, p, s in zip(size, kernel, padding, pool, stride, strict=True)
    )
    return height, width


@lru_cache(64)
def plan(size: Pair, shape: tuple[int, ...], padding: Pair, pool: Pair, stride: Pair) -> BlockPlan:
    """`shape` is that of one group's weights: (outputs, inputs, height, width)."""
    outputs, inputs, tall, wide = shape
    pooled = pooled_size(size, (tall, wide), padding, pool, stride)
    height, width = ((n - 1) * s + p for n, s, p in zip(pooled, stride, pool, strict=True))
    span = WIDTH // math.gcd(outputs, WIDTH)
    across, columns = math.ceil(width / span), span * outputs
    padded_row, maps_row = (size[1] + 2 * padding[1]) * inputs, across * columns
    run = (wide + span - 1) * inputs
    run_panels = math.ceil(run / WIDTH)

    kernel = np.arange(math.prod(shape)).reshape(shape).transpose(2, 3, 1, 0)
    shifted = np.full((tall, wide + span - 1, inputs, span, outputs), -1, np.int32)
    for shift in range(span):
        shifted[:, shift : shift + wide, :, shift] = kernel
    by_run = shifted.reshape(tall, run, columns)
    filled = np.pad(by_run, [(0, 0), (0, -run % WIDTH), (0, 0)], constant_values=-1)

    origins = grid((height, padded_row), (across, span * inputs))
    taps = grid((tall, padded_row), (run, 1))
    rows, panels = grid((len(origins), columns)), grid((columns // WIDTH, WIDTH))
    weight_panels = panels * len(taps)
    forward = product([rows, panels], [origins, taps], weight_panels, WIDTH)
    tap_rows = grid((len(taps), WIDTH))
    weight_grad = product([tap_rows, weight_panels], [taps, origins], panels, columns)
    runs = grid((tall, padded_row), (run_panels, WIDTH))
    run_weights = grid((len(runs), columns * WIDTH))
    padded_end = (size[0] + 2 * padding[0]) * padded_row
    input_grad = product([origins, runs], [rows, np.arange(columns)], run_weights, WIDTH)
    input_grad.out_rows[len(origins) :] += padded_end
    return BlockPlan(
        padded_size=max(reach(input_grad), padded_end + run_panels * WIDTH + span * inputs),
        padded_row=padded_row,
        padded_start=padding[0] * padded_row + padding[1] * inputs,
        maps_size=reach(forward),
        maps_row=maps_row,
        corners=grid((pooled[0], stride[0] * maps_row), (pooled[1], stride[1] * outputs)),
        window=grid((pool[0], maps_row), (pool[1], outputs)),
        weights=shifted.reshape(len(taps), -1, WIDTH).transpose(1, 0, 2).ravel(),
        transposed=filled.reshape(-1, WIDTH, columns).transpose(0, 2, 1).ravel(),
        forward=forward,
        weight_grad=weight_grad,
        input_grad=input_grad,
    )
