"""A wide dense layer at a small batch, where the cost is moving the weights through memory.

The forward product reads them once. The backward pass computes the input gradient and takes the
SGD step in one more sweep, a tile at a time, so the weight gradient never exists. Both cover the
first `columns` inputs, a multiple of `PANEL`.
"""

from typing import NamedTuple

import numpy as np

from harness.kits.cnn.kernels.simd import (
    AVX512,
    LANES,
    WIDTH,
    add_multiples,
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

SAMPLES, UNITS = (4, 6) if AVX512 else (2, 5)
"""The forward tile: so many samples by so many units. A tile that needs every register is far
slower, since LLVM then keeps one of its sums in memory."""
PAIRS = SAMPLES * UNITS
SUMS = tuple(range(0, PAIRS * LANES, LANES))
AHEAD = 2 if AVX512 else 1
"""The rows of weights that a forward tile prefetches, so that a dozen samples fetch a tile's."""
RUN = 640
"""The inputs that a forward tile sums before it moves on to the next units. For a dozen samples,
so many stay in the first-level cache."""
PIECES = 6
PANEL = PIECES * WIDTH
"""The backward tile: so many inputs, of one sample or of one unit."""
ACROSS = tuple(range(0, PANEL, WIDTH))
CACHED = 1 << 16
"""About how many input values are worked on at a time, to stay in the second-level cache."""
LINE = 16


@kernel
def row_starts(rows: int, stride: int) -> np.ndarray:
    """Flat positions of rows, and the last again as often as a tile may reach beyond it."""
    starts = np.empty(rows + 2 * max(SAMPLES, UNITS), np.intp)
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
                turn = AHEAD * sample // SAMPLES
                next_a = weight_rows[unit + UNITS + turn % UNITS]
                next_b = weight_rows[unit + UNITS + (turn + 1) % UNITS]
                tile = zero_tile(PAIRS, LANES)
                for at in range(start, stop, LANES):
                    prefetch(weight, next_a + at)
                    if AHEAD > 1:
                        prefetch(weight, next_b + at)
                    tile = add_pairs(tile, weight, these, x, samples, at)
                put(sums, SUMS, 0, tile, False)
                for i in range(min(SAMPLES, batch - sample)):
                    for j in range(min(UNITS, units - unit)):
                        out[sample + i, unit + j] += total(
                            load(sums, (j * SAMPLES + i) * LANES, LANES)
                        )


class Update(NamedTuple):
    """An SGD step on the weight, whose gradient is `grad.T @ x`."""

    x: np.ndarray
    velocity: np.ndarray
    rate: float
    momentum: float
    decay: float


@kernel
def nonzeros(matrix: np.ndarray, run: int, stride: int) -> tuple[np.ndarray, ...]:
    """A list of the non-zero values in every `run` columns of each row, the rows varying fastest.

    Gives where each list starts, each value's column times `stride`, and the values.
    """
    rows, columns = matrix.shape
    starts = np.zeros((columns + run - 1) // run * rows + 1, np.uintp)
    places, values = np.empty(matrix.size + 1, np.intp), np.empty(matrix.size + 1, np.float32)
    count = 0
    for index in range(len(starts) - 1):
        first = index // rows * run
        for column in range(first, min(first + run, columns)):
            places[count], values[count] = column * stride, matrix[index % rows, column]
            count += values[count] != 0
        starts[index + 1] = count
    return starts, places, values


@kernel
def backward(
    part: int,
    parts: int,
    columns: int,
    grad: np.ndarray,
    weight: np.ndarray,
    x_grad: np.ndarray,
    update: Update | None,
) -> None:
    """x_grad = grad @ weight, and then the update. Both skip the zeros that a ReLU leaves in grad.

    The `near` arrays hold a chunk of columns as (panels, samples, `PANEL`).
    """
    batch, (units, inputs) = len(grad), weight.shape
    # So many units are worked on together. At a small batch, more rows would stream more slowly.
    depth = min((batch + 15) // 16 * (32 if update is None else 16), 64)
    unit_starts, unit_places, unit_factors = nonzeros(grad, depth, inputs)
    sample_starts, sample_places, sample_factors = nonzeros(grad.T, batch, PANEL)
    chunk = max(CACHED // batch // PANEL, 1) * PANEL
    x_near, x_grad_near, step = scratch(batch * chunk), scratch(batch * chunk), scratch(PANEL)
    first, last = share(columns // PANEL, part, parts)
    for start in range(first * PANEL, last * PANEL, chunk):
        width = min(chunk, last * PANEL - start)
        if update is not None:
            for sample in range(batch):
                for at in range(0, width, WIDTH):
                    near = at // PANEL * PANEL * batch + sample * PANEL + at % PANEL
                    store(x_near, near, load(update.x, sample * inputs + start + at, WIDTH))
        for top in range(0, units, depth):
            bottom = min(top + depth, units)
            for at in range(0, width, PANEL):
                corner = start + at
                ahead = corner + PANEL if at + PANEL < width else start + depth * inputs
                for sample in range(batch):
                    rows = share(bottom - top, sample, batch)
                    for unit in range(top + rows[0], top + rows[1]):
                        if update is not None or sample_starts[unit] < sample_starts[unit + 1]:
                            for line in range(0, PANEL, LINE):
                                prefetch(weight, ahead + unit * inputs + line)
                    tile, index = zero_tile(PIECES, WIDTH), top // depth * batch + sample
                    for k in range(unit_starts[index], unit_starts[index + 1]):
                        place = corner + unit_places[k]
                        tile = add_multiples(tile, weight, ACROSS, place, unit_factors[k])
                    put(x_grad_near, ACROSS, at * batch + sample * PANEL, tile, top > 0)
                if update is None:
                    continue
                velocity = update.velocity
                for unit in range(top, bottom):
                    for line in range(0, PANEL, LINE):
                        prefetch(velocity, ahead + unit * inputs + line)
                    tile = zero_tile(PIECES, WIDTH)
                    for k in range(sample_starts[unit], sample_starts[unit + 1]):
                        place = at * batch + sample_places[k]
                        tile = add_multiples(tile, x_near, ACROSS, place, sample_factors[k])
                    put(step, ACROSS, 0, tile, False)
                    for piece in range(0, PANEL, WIDTH):
                        here = corner + unit * inputs + piece
                        weights = load(weight, here, WIDTH)
                        change = add_scaled(load(step, piece, WIDTH), update.decay, weights)
                        change = add_scaled(change, update.momentum, load(velocity, here, WIDTH))
                        store(velocity, here, change)
                        store(weight, here, add_scaled(weights, -update.rate, change))
        for sample in range(batch):
            for at in range(0, width, WIDTH):
                near = at // PANEL * PANEL * batch + sample * PANEL + at % PANEL
                store(x_grad, sample * inputs + start + at, load(x_grad_near, near, WIDTH))
