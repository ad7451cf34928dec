"""The backward pass of a block whose pooling windows do not overlap.

At most one pixel a window has a gradient, and none where the ReLU was off. For a deep kernel it
pays to list those and skip the zeros: each adds a multiple of an input window to a filter's
gradient, and a multiple of that filter to the window's gradient.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from harness.kits.cnn.kernels.block import copy_padded, unpack
from harness.kits.cnn.kernels.plan import NO_WINNER, BlockPlan, Pair, grid, plan, pooled_size
from harness.kits.cnn.kernels.simd import WIDTH, add_multiples, leading, put, zero_tile
from harness.kits.cnn.kernels.support import kernel, scratch, share

PIECES = 5
"""A tile is so many pieces of a filter, of `WIDTH` weights each."""
BAND_FLOATS = 6144
"""How much of the input one list for a filter may touch, to stay in the first-level cache."""


class SparsePlan(NamedTuple):
    dense: BlockPlan
    weights: np.ndarray
    """Which of the kernel's weights stands at each place of the filters, laid out in pieces."""
    filter_pieces: np.ndarray
    input_pieces: np.ndarray
    """Where each piece of a filter meets the padded input, from the window's start."""
    origins: np.ndarray
    """(pooled pixel, pixel of its pool): where that pixel's window starts in the padded input."""
    band: int
    """The pooled pixels that share a list for each filter."""


def is_faster(shape: tuple[int, ...], pool: Pair, stride: Pair) -> bool:
    _, inputs, _, wide = shape
    return pool[0] <= stride[0] and pool[1] <= stride[1] and inputs * wide >= 64


@lru_cache(64)
def sparse_plan(
    size: Pair, shape: tuple[int, ...], padding: Pair, pool: Pair, stride: Pair
) -> SparsePlan:
    dense = plan(size, shape, padding, pool, stride)
    outputs, inputs, tall, wide = shape
    height, width = pooled_size(size, (tall, wide), padding, pool, stride)
    kernel = np.arange(math.prod(shape), dtype=np.int32).reshape(shape).transpose(0, 2, 3, 1)
    runs = kernel.reshape(outputs, tall, wide * inputs)
    runs = np.pad(runs, [(0, 0), (0, 0), (0, -wide * inputs % WIDTH)], constant_values=-1)
    pieces = grid((tall, dense.padded_row), (runs.shape[2] // WIDTH, WIDTH))
    # The last tile is filled up with pieces that have no weights.
    spare = -len(pieces) % PIECES
    filters = np.pad(runs.reshape(outputs, -1), [(0, 0), (0, spare * WIDTH)], constant_values=-1)
    corners = grid((height, stride[0] * dense.padded_row), (width, stride[1] * inputs))
    return SparsePlan(
        dense,
        weights=filters.ravel(),
        filter_pieces=grid((len(pieces) + spare, WIDTH)),
        input_pieces=np.pad(pieces, (0, spare)),
        origins=corners[:, None] + grid((pool[0], dense.padded_row), (pool[1], inputs)),
        band=max(BAND_FLOATS // (math.prod(stride) * inputs), 16),
    )


class Lists(NamedTuple):
    """List i holds `counts[i]` places, each with a factor, and is summed onto `targets[i]`."""

    targets: np.ndarray
    counts: np.ndarray
    places: np.ndarray
    factors: np.ndarray


@kernel
def new_lists(targets: np.ndarray, room: int) -> Lists:
    shape = (len(targets), room)
    counts = np.zeros(len(targets), np.uint32)
    return Lists(targets, counts, np.empty(shape, np.uint32), np.empty(shape, np.float32))


@kernel
def sum_lists(
    lists: Lists, out: np.ndarray, out_pieces: np.ndarray, source: np.ndarray, pieces: np.ndarray
) -> None:
    targets, counts, places, factors = lists
    for first in range(0, len(pieces), PIECES):
        reads = leading(pieces[first:], PIECES)
        writes = leading(out_pieces[first:], PIECES)
        for i in range(len(targets)):
            tile = zero_tile(PIECES, WIDTH)
            for k in range(counts[i]):
                tile = add_multiples(tile, source, reads, places[i, k], factors[i, k])
            put(out, writes, targets[i], tile, True)


@kernel
def backward(
    part: int,
    parts: int,
    plan: SparsePlan,
    x: np.ndarray,
    filters: np.ndarray,
    grad: np.ndarray,
    winners: np.ndarray,
    x_grad: np.ndarray,
    weight_grad: np.ndarray,
    bias_grad: np.ndarray,
) -> None:
    """The same as `block.backward`."""
    samples, pixels, groups, channels = grad.shape
    origins, band, size = plan.origins, plan.band, len(plan.weights) // channels
    padded, padded_grad = scratch(plan.dense.padded_size), scratch(plan.dense.padded_size)
    sums = scratch(groups * len(plan.weights)).reshape(groups, len(plan.weights))
    starts = np.empty((pixels + band - 1) // band * channels, np.intp)
    for at in range(len(starts)):
        starts[at] = at % channels * size
    by_filter, by_pixel = new_lists(starts, band), new_lists(origins.reshape(-1), channels)
    _, filter_counts, filter_places, filter_factors = by_filter
    _, pixel_counts, pixel_places, pixel_factors = by_pixel
    pool, passed = origins.shape[1], scratch(channels)
    first, last = share(samples * groups, part, parts)
    for item in range(first, last):
        sample, group = item // groups, item % groups
        filter_counts.fill(0)
        pixel_counts.fill(0)
        passed.fill(0)
        for pixel in range(pixels):
            first_list = pixel // band * channels
            for channel in range(channels):
                # Always written and only sometimes counted, since a branch would be mispredicted.
                winner, value = (
                    winners[sample, pixel, group, channel],
                    grad[sample, pixel, group, channel],
                )
                alive = np.uint32(winner != NO_WINNER)
                turn = np.uintp(winner * alive)
                i, j = np.uintp(first_list + channel), np.uintp(pixel * pool) + turn
                m, n = filter_counts[i], pixel_counts[j]
                filter_places[i, m], filter_factors[i, m] = origins[pixel, turn], value
                pixel_places[j, n], pixel_factors[j, n] = channel * size, value
                filter_counts[i], pixel_counts[j] = m + alive, n + alive
                passed[channel] += value * np.float32(alive)
        for channel in range(channels):
            bias_grad[part, group * channels + channel] += passed[channel]
        copy_padded(plan.dense, padded, x[sample], group, np.bool_(True))
        sum_lists(by_filter, sums[group], plan.filter_pieces, padded, plan.input_pieces)
        if len(x_grad):
            padded_grad.fill(0)
            sum_lists(by_pixel, padded_grad, plan.input_pieces, filters[group], plan.filter_pieces)
            copy_padded(plan.dense, padded_grad, x_grad[sample], group, np.bool_(False))
    unpack(sums, plan.weights, weight_grad[part])
