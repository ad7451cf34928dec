"""A convolution, a ReLU and a max-pool in one go, a sample at a time.

The convolution's output never leaves the cache: only the pooled maps and a byte for each
window's winner reach memory. An input is (samples, rows, columns, groups, channels), or has each
group as a sample of its own. Winners are (samples, groups, pixels, channels). Pooled maps are flat:
channels-last, or with `by_map` in torch's usual order.
"""

import numpy as np

from harness.kits.cnn.kernels.plan import NO_WINNER, POOL_LANES, ROWS, BlockPlan, TileProduct
from harness.kits.cnn.kernels.simd import (
    WIDTH,
    add,
    add_outer,
    leading,
    load,
    put,
    splat,
    store,
    where,
    zero_tile,
)
from harness.kits.cnn.kernels.support import kernel, scratch, share
from harness.kits.cnn.kernels.winograd import PLANES, Bands

COPIED_PIXELS = 64
"""At a time in `copy_by_map`, to stay in the first-level cache."""


@kernel
def multiply(step: TileProduct, out: np.ndarray, a: np.ndarray, b: np.ndarray, onto: bool) -> None:
    a_steps, stride = step.a_steps, step.b_stride
    for row in range(0, len(step.a_rows), ROWS):
        a_rows = leading(step.a_rows[row:], ROWS)
        for panel in range(len(step.b_panels)):
            tile, at = zero_tile(ROWS, WIDTH), step.b_panels[panel]
            for k in range(len(a_steps)):
                tile = add_outer(tile, a, a_rows, a_steps[k], load(b, at + k * stride, WIDTH))
            put(out, leading(step.out_rows[row:], ROWS), step.out_panels[panel], tile, onto)


@kernel
def pack(weight: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each group's weights in the order of a product."""
    packed = scratch(len(weight) * len(places)).reshape(len(weight), len(places))
    for group in range(len(weight)):
        for at, place in enumerate(places):
            if place >= 0:
                packed[group, at] = weight[group, np.uintp(place)]
    return packed


@kernel
def unpack(packed: np.ndarray, places: np.ndarray, weight: np.ndarray) -> None:
    """Add the gradient of packed weights onto that of the weights that they stand for."""
    for group in range(len(weight)):
        for at, place in enumerate(places):
            if place >= 0:
                weight[group, np.uintp(place)] += packed[group, at]


@kernel
def copy_padded(
    plan: BlockPlan, padded: np.ndarray, x: np.ndarray, item: int, inward: bool
) -> None:
    """Copy one group of one sample into the padded buffer, or out of it. `item` counts both."""
    _, height, width, groups, channels = x.shape
    flat, group = x[item // groups].reshape(-1), item % groups
    source, target = (flat, padded) if inward else (padded, flat)
    pixels, run = (1, width * channels) if groups == 1 else (width, channels)
    for row in range(height):
        for pixel in range(pixels):
            outer = ((row * width + pixel) * groups + group) * channels
            inner = plan.padded_start + row * plan.padded_row + pixel * channels
            read, write = (outer, inner) if inward else (inner, outer)
            for at in range(0, run - 7, 8):
                store(target, write + at, load(source, read + at, 8))
            for at in range(run & -8, run):
                target[np.uintp(write + at)] = source[np.uintp(read + at)]


@kernel
def copy_by_map(by_pixel: np.ndarray, by_map: np.ndarray, channels: int, inward: bool) -> None:
    """Copy one group's pooled maps into the order in which the kernels work, or out of it."""
    pixels = len(by_pixel) // channels
    for first in range(0, pixels, COPIED_PIXELS):
        for channel in range(channels):
            for pixel in range(first, min(first + COPIED_PIXELS, pixels)):
                near, far = np.uintp(pixel * channels + channel), np.uintp(channel * pixels + pixel)
                if inward:
                    by_pixel[near] = by_map[far]
                else:
                    by_map[far] = by_pixel[near]


@kernel
def mix_weights(bands: Bands, packed: np.ndarray) -> np.ndarray:
    step, matrix, size = bands.weights
    mixed = scratch(len(packed) * size).reshape(len(packed), size)
    for group in range(len(packed)):
        multiply(step, mixed[group], matrix, packed[group], np.bool_(False))
    return mixed


@kernel
def multiply_in_bands(
    bands: Bands,
    maps: np.ndarray,
    padded: np.ndarray,
    mixed: np.ndarray,
    planes: np.ndarray,
    results: np.ndarray,
) -> None:
    """What the plan's forward product gives. `planes` and `results` are room to work in."""
    onto, (out, a, b) = np.bool_(False), bands.strides
    multiply(bands.inputs.step, planes, bands.inputs.matrix, padded, onto)
    for p in range(PLANES):
        multiply(bands.within, results[p * out :], planes[p * a :], mixed[p * b :], onto)
    multiply(bands.outputs.step, maps, bands.outputs.matrix, results, onto)


@kernel
def forward(
    part: int,
    parts: int,
    plan: BlockPlan,
    bands: Bands | None,
    x: np.ndarray,
    packed: np.ndarray,
    bias: np.ndarray,
    out: np.ndarray,
    winners: np.ndarray,
    by_map: bool,
) -> None:
    samples, groups, pixels, channels = winners.shape
    size = pixels * channels
    pooled, stride = (scratch(size), channels) if by_map else (out, groups * channels)
    if bands is None:
        padded, maps = scratch(plan.padded_size), scratch(plan.maps_size)
    else:
        padded, maps = scratch(bands.padded_size), scratch(bands.outputs.size)
        planes, results = scratch(bands.inputs.size), scratch(PLANES * bands.strides[0])
        packed = mix_weights(bands, packed)
    corners, window = plan.corners, plan.window
    first, last = share(samples * groups, part, parts)
    for item in range(first, last):
        sample, group = item // groups, item % groups
        copy_padded(plan, padded, x, item, np.bool_(True))
        if bands is None:
            multiply(plan.forward, maps, padded, packed[group], np.bool_(False))
        else:
            multiply_in_bands(bands, maps, padded, packed[group], planes, results)
        start = 0 if by_map else sample * groups * size + group * channels
        for pixel in range(pixels):
            for channel in range(0, channels, POOL_LANES):
                offset = load(bias, group * channels + channel, POOL_LANES)
                best, winner = splat(0, POOL_LANES), splat(NO_WINNER, POOL_LANES)
                turn, corner = splat(0, POOL_LANES), corners[pixel] + channel
                for k in range(len(window)):
                    value = add(load(maps, corner + window[k], POOL_LANES), offset)
                    winner = where(value, ">", best, turn, winner)
                    best = where(value, ">", best, value, best)
                    turn = add(turn, splat(1, POOL_LANES))
                store(pooled, start + pixel * stride + channel, best)
                store(winners, item * size + pixel * channels + channel, winner)
        if by_map:
            copy_by_map(pooled, out[item * size :], channels, np.bool_(False))


@kernel
def unpool(
    plan: BlockPlan,
    maps: np.ndarray,
    grad: np.ndarray,
    winners: np.ndarray,
    by_map: bool,
    item: int,
    bias_grad: np.ndarray,
) -> None:
    """Fill `maps` with the gradient of one group's convolution, and add to that of its bias."""
    _, groups, pixels, channels = winners.shape
    sample, group, size = item // groups, item % groups, pixels * channels
    pooled, start, stride = grad, sample * groups * size + group * channels, groups * channels
    if by_map:
        pooled, start, stride = np.empty(size, np.float32), 0, channels
        copy_by_map(pooled, grad[item * size :], channels, np.bool_(True))
    corners, window = plan.corners, plan.window
    passed, zero = scratch(channels), splat(0, POOL_LANES)
    maps.fill(0)
    for pixel in range(pixels):
        for channel in range(0, channels, POOL_LANES):
            value = load(pooled, start + pixel * stride + channel, POOL_LANES)
            winner = load(winners, item * size + pixel * channels + channel, POOL_LANES)
            alive = where(winner, "<", splat(NO_WINNER, POOL_LANES), value, zero)
            store(passed, channel, add(load(passed, channel, POOL_LANES), alive))
            turn, corner = zero, corners[pixel] + channel
            for k in range(len(window)):
                before = load(maps, corner + window[k], POOL_LANES)
                store(maps, corner + window[k], add(before, where(winner, "==", turn, value, zero)))
                turn = add(turn, splat(1, POOL_LANES))
    for channel in range(channels):
        bias_grad[group * channels + channel] += passed[channel]


@kernel
def backward(
    part: int,
    parts: int,
    plan: BlockPlan,
    x: np.ndarray,
    transposed: np.ndarray,
    grad: np.ndarray,
    winners: np.ndarray,
    by_map: bool,
    x_grad: np.ndarray,
    weight_grad: np.ndarray,
    bias_grad: np.ndarray,
) -> None:
    """Each part adds to its own `weight_grad` and `bias_grad`. An empty `x_grad` is skipped."""
    samples, groups, _, _ = winners.shape
    padded, padded_grad = scratch(plan.padded_size), scratch(plan.padded_size)
    maps = scratch(plan.maps_size)
    sums_size = 2 * len(plan.weights) + WIDTH  # with room for the spare rows of the last tile
    sums = scratch(groups * sums_size).reshape(groups, sums_size)
    first, last = share(samples * groups, part, parts)
    for item in range(first, last):
        group = item % groups
        unpool(plan, maps, grad, winners, by_map, item, bias_grad[part])
        copy_padded(plan, padded, x, item, np.bool_(True))
        multiply(plan.weight_grad, sums[group], padded, maps, np.bool_(True))
        if len(x_grad):
            padded_grad.fill(0)
            multiply(plan.input_grad, padded_grad, maps, transposed[group], np.bool_(True))
            copy_padded(plan, padded_grad, x_grad, item, np.bool_(False))
    unpack(sums, plan.weights, weight_grad[part])
