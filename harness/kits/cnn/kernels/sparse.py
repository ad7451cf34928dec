"""The backward pass of a block, without the zeros in its convolution's gradient.

At most one pixel a pooling window has a gradient, and none where the ReLU was off. For a deep
kernel it pays to list those and skip the zeros: each adds a multiple of an input window to a
filter's gradient, and a multiple of that filter to the window's gradient.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from harness.kits.cnn.kernels.block import copy_padded, unpack, unpool
from harness.kits.cnn.kernels.lists import Lists, list_nonzeros, new_lists
from harness.kits.cnn.kernels.plan import BlockPlan, Pair, grid, plan, pooled_size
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
    filters: np.ndarray
    """Where each filter starts in `weights`."""
    channels: np.ndarray
    pixels: np.ndarray
    """A channel's and a pixel's place add up to that of a value in the convolution's maps."""
    origins: np.ndarray
    """Where each pixel's window starts in the padded input."""
    band: int
    """The pixels that are listed at a time."""


def is_faster(shape: tuple[int, ...]) -> bool:
    """Whether a filter has enough weights to pay for listing its gradients."""
    _, inputs, tall, wide = shape
    return inputs * wide >= 32 and inputs * wide * tall >= 128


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
    rows, columns = (height - 1) * stride[0] + pool[0], (width - 1) * stride[1] + pool[1]
    return SparsePlan(
        dense,
        weights=filters.ravel(),
        filter_pieces=grid((len(pieces) + spare, WIDTH)),
        input_pieces=np.pad(pieces, (0, spare)),
        filters=grid((outputs, filters.shape[1])),
        channels=grid((outputs, 1)),
        pixels=grid((rows, dense.maps_row), (columns, outputs)),
        origins=grid((rows, dense.padded_row), (columns, inputs)),
        band=max(BAND_FLOATS // max(inputs, outputs), 16),
    )


@kernel
def sum_lists(
    lists: Lists,
    out: np.ndarray,
    targets: np.ndarray,
    out_pieces: np.ndarray,
    source: np.ndarray,
    pieces: np.ndarray,
) -> None:
    """Add list i's multiples of the source onto `out` at `targets[i]`."""
    starts, places, factors = lists
    for first in range(0, len(pieces), PIECES):
        reads = leading(pieces[first:], PIECES)
        writes = leading(out_pieces[first:], PIECES)
        for i in range(len(targets)):
            tile = zero_tile(PIECES, WIDTH)
            for k in range(starts[i], starts[i + 1]):
                tile = add_multiples(tile, source, reads, places[k], factors[k])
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
    by_map: bool,
    x_grad: np.ndarray,
    weight_grad: np.ndarray,
    bias_grad: np.ndarray,
) -> None:
    """The same as `block.backward`."""
    samples, groups, _, channels = winners.shape
    dense, band = plan.dense, plan.band
    of_filter, of_input = plan.filter_pieces, plan.input_pieces
    padded, padded_grad = scratch(dense.padded_size), scratch(dense.padded_size)
    maps, lists = scratch(dense.maps_size), new_lists(max(band, channels), band * channels)
    sums = scratch(groups * len(plan.weights)).reshape(groups, len(plan.weights))
    first, last = share(samples * groups, part, parts)
    for item in range(first, last):
        group = item % groups
        unpool(dense, maps, grad, winners, by_map, item, bias_grad[part])
        copy_padded(dense, padded, x, item, np.bool_(True))
        padded_grad.fill(0)
        for start in range(0, len(plan.pixels), band):
            pixels, origins = plan.pixels[start : start + band], plan.origins[start : start + band]
            list_nonzeros(lists, maps, plan.channels, pixels, origins)
            sum_lists(lists, sums[group], plan.filters, of_filter, padded, of_input)
            if len(x_grad):
                list_nonzeros(lists, maps, pixels, plan.channels, plan.filters)
                sum_lists(lists, padded_grad, origins, of_input, filters[group], of_filter)
        if len(x_grad):
            copy_padded(dense, padded_grad, x_grad, item, np.bool_(False))
    unpack(sums, plan.weights, weight_grad[part])
