"""A wide dense layer at a small batch, where the cost is moving the weights through memory.

The forward product reads them once. The backward pass computes the input gradient and takes the
SGD step in one more sweep, a tile at a time, so the weight gradient never exists. Both cover the
first `columns` inputs, a multiple of `WIDTH`.
"""

import numpy as np

from harness.kits.cnn.kernels.simd import (
    AVX512,
    LANES,
    WIDTH,
    add_outer,
    add_pairs,
    add_scaled,
    leading,
    load,
    prefetch,
    put,
    store,
    total,
    zero_tile,
)
from harness.kits.cnn.kernels.support import kernel, scratch, share

SAMPLES, UNITS = (6, 4) if AVX512 else (3, 3)
"""The forward tile: so many samples by so many units. A tile that needs every register is far
slower, since LLVM then keeps one of its sums in memory."""
PAIRS = SAMPLES * UNITS
SUMS = tuple(range(0, PAIRS * LANES, LANES))
RUN = 640
"""The inputs that a forward tile sums before it moves on to the next units. For a dozen samples,
so many stay in the first-level cache."""
ROWS = 12 if AVX512 else 6
"""The backward tile: so many samples, or so many units, by `WIDTH` inputs."""
DEPTH = 12 if AVX512 else 18
"""The units that a tile of the input gradient sums before it is stored; a multiple of `ROWS`."""
ADJACENT = tuple(range(ROWS))
STACKED = tuple(range(0, ROWS * WIDTH, WIDTH))
CACHED = 1 << 16
"""About how many input values are worked on at a time, to stay in the second-level cache."""
LINE = 16


@kernel
def row_starts(rows: int, stride: int) -> np.ndarray:
    """Flat positions of rows, and the last again as often as a tile may reach beyond it."""
    starts = np.empty(rows + 2 * ROWS, np.intp)
    for row in range(len(starts)):
        starts[row] = min(row, rows - 1) * stride
    return starts


@kernel
def forward(
    part: int, parts: int, columns: int, x: np.ndarray, weight: np.ndarray, out: np.ndarray
) -> None:
    """out += x @ weight.T. The order of a sample's sum does not depend on the batch."""
    (batch, inputs), units = x.shape, len(weight)
    x_rows, weight_rows = row_starts(batch, inputs), row_starts(units, inputs)
    first, last = share((units + UNITS - 1) // UNITS, part, parts)
    sums = scratch(PAIRS * LANES)
    for start in range(0, columns, RUN):
        stop = min(start + RUN, columns)
        for unit in range(first * UNITS, last * UNITS, UNITS):
            these = leading(weight_rows[unit:], UNITS)
            for sample in range(0, batch, SAMPLES):
                samples = leading(x_rows[sample:], SAMPLES)
                turn = 2 * sample // SAMPLES
                next_a = weight_rows[unit + UNITS + turn % UNITS]
                next_b = weight_rows[unit + UNITS + (turn + 1) % UNITS]
                tile = zero_tile(PAIRS, LANES)
                for at in range(start, stop, LANES):
                    prefetch(weight, next_a + at)
                    prefetch(weight, next_b + at)
                    tile = add_pairs(tile, x, samples, weight, these, at)
                put(sums, SUMS, 0, tile, False)
                for i in range(min(SAMPLES, batch - sample)):
                    for j in range(min(UNITS, units - unit)):
                        out[sample + i, unit + j] += total(
                            load(sums, (i * UNITS + j) * LANES, LANES)
                        )


@kernel
def backward_and_step(
    part: int,
    parts: int,
    columns: int,
    x: np.ndarray,
    grad: np.ndarray,
    weight: np.ndarray,
    velocity: np.ndarray,
    x_grad: np.ndarray,
    rate: float,
    momentum: float,
    decay: float,
) -> None:
    """x_grad = grad @ weight; then one SGD step on `weight`, whose gradient is grad.T @ x."""
    (batch, inputs), units = x.shape, len(weight)
    padded, blocks = (batch + ROWS - 1) // ROWS * ROWS, (units + ROWS - 1) // ROWS
    by_unit, by_sample = scratch(blocks * ROWS * padded), scratch(blocks * ROWS * padded)
    for sample in range(batch):
        for unit in range(units):
            by_unit[unit * padded + sample] = grad[sample, unit]
            by_sample[(unit // ROWS * padded + sample) * ROWS + unit % ROWS] = grad[sample, unit]

    chunk = max(CACHED // padded // WIDTH, 1) * WIDTH
    x_near, x_grad_near = scratch(padded * chunk), scratch(padded * chunk)
    step = scratch(ROWS * WIDTH)
    first, last = share(columns // WIDTH, part, parts)
    for start in range(first * WIDTH, last * WIDTH, chunk):
        width = min(chunk, last * WIDTH - start)
        for sample in range(batch):
            for at in range(0, width, WIDTH):
                values = load(x, sample * inputs + start + at, WIDTH)
                store(x_near, at * padded + sample * WIDTH, values)
        for unit in range(0, units, DEPTH):
            rows = min(DEPTH, units - unit)
            for at in range(0, width, WIDTH):
                corner = unit * inputs + start + at
                ahead = corner + 2 * WIDTH
                if at + 2 * WIDTH >= width:
                    ahead += DEPTH * inputs - width
                for sample in range(0, padded, ROWS):
                    tile = zero_tile(ROWS, WIDTH)
                    for row in range(rows):
                        weights = load(weight, corner + row * inputs, WIDTH)
                        where = (unit + row) * padded + sample
                        tile = add_outer(tile, by_unit, ADJACENT, where, weights)
                    put(x_grad_near, STACKED, at * padded + sample * WIDTH, tile, unit > 0)
                for top in range(0, rows, ROWS):
                    tile = zero_tile(ROWS, WIDTH)
                    for sample in range(batch):
                        values = load(x_near, at * padded + sample * WIDTH, WIDTH)
                        where = (unit + top) * padded + sample * ROWS
                        tile = add_outer(tile, by_sample, ADJACENT, where, values)
                    put(step, STACKED, 0, tile, False)
                    for row in range(top, min(top + ROWS, rows)):
                        for line in range(0, WIDTH, LINE):
                            prefetch(weight, ahead + row * inputs + line)
                            prefetch(velocity, ahead + row * inputs + line)
                        here = corner + row * inputs
                        weights = load(weight, here, WIDTH)
                        change = add_scaled(load(step, (row - top) * WIDTH, WIDTH), decay, weights)
                        change = add_scaled(change, momentum, load(velocity, here, WIDTH))
                        store(velocity, here, change)
                        store(weight, here, add_scaled(weights, -rate, change))
        for sample in range(batch):
            for at in range(0, width, WIDTH):
                values = load(x_grad_near, at * padded + sample * WIDTH, WIDTH)
                store(x_grad, sample * inputs + start + at, values)
