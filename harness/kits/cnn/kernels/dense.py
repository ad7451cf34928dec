"""A wide dense layer at a small batch, where the cost is moving the weights through memory.

The forward product reads them once. The backward pass computes the input gradient and takes the
SGD step in one more sweep, a tile at a time, so the weight gradient never exists. Both cover the
first inputs, in whole panels, and skip the stretches in which a sample's inputs are all zero.
"""

from typing import NamedTuple

import numpy as np

from harness.kits.cnn.kernels.lists import Lists, list_nonzeros, new_lists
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
PIECES = 6
PANEL = PIECES * WIDTH
"""The backward tile: so many inputs, of one sample or of one unit."""
RUN = 576 // PANEL
"""The panels that a forward tile sums before it moves on to the next units. For a dozen samples,
so many stay in the first-level cache."""
ACROSS = tuple(range(0, PANEL, WIDTH))
CACHED = 1 << 16
"""About how many input values are worked on at a time, to stay in the second-level cache."""
LINE = 16


@kernel
def nonzero_panels(x: np.ndarray) -> np.ndarray:
    """(panels, samples): whether the sample has a non-zero input in the panel."""
    found = np.empty((x.shape[1] // PANEL, len(x)), np.bool_)
    for sample in range(len(x)):
        for panel in range(len(found)):
            nonzero = False
            for at in range(PANEL):
                nonzero |= x[sample, np.uintp(panel * PANEL + at)] != 0
            found[panel, sample] = nonzero
    return found


@kernel
def marked_columns(marks: np.ndarray) -> np.ndarray:
    """Those that are non-zero in any row."""
    marked = np.zeros(marks.shape[1], np.bool_)
    for row in range(len(marks)):
        for column in range(len(marked)):
            marked[column] |= marks[row, column] != 0
    found, count = np.empty(len(marked), np.intp), 0
    for column in range(len(marked)):
        found[count] = column
        count += marked[column]
    return found[:count]


@kernel
def times(numbers: np.ndarray, factor: int) -> np.ndarray:
    """As a loop, which compiles faster than the array expression."""
    products = np.empty(len(numbers), np.intp)
    for at, number in enumerate(numbers):
        products[at] = number * factor
    return products


@kernel
def row_starts(rows: int, stride: int, first: int) -> np.ndarray:
    """Flat positions of rows, and the last again as often as a tile may reach beyond it."""
    starts = np.empty(rows + 2 * max(SAMPLES, UNITS), np.intp)
    for row in range(len(starts)):
        starts[row] = first + min(row, rows - 1) * stride
    return starts


@kernel
def forward(
    part: int, parts: int, nonzero: np.ndarray, x: np.ndarray, weight: np.ndarray, out: np.ndarray
) -> None:
    """out += x @ weight.T. The order of a sample's sum does not depend on the batch."""
    units, inputs = weight.shape
    weight_rows, run = row_starts(units, inputs, np.intp(0)), np.intp(RUN * PANEL)
    first, last = share((units + UNITS - 1) // UNITS, part, parts)
    sums, x_near = scratch(PAIRS * LANES), scratch(len(x) * run).reshape(len(x), run)
    for panel in range(0, len(nonzero), RUN):
        start, stop = panel * PANEL, min(panel + RUN, len(nonzero)) * PANEL
        active = marked_columns(nonzero[panel : panel + RUN])
        if not len(active):
            continue
        # In place, rows whose distance is a multiple of a page would evict each other.
        for i, row in enumerate(active):
            for at in range(start, stop, WIDTH):
                store(x_near, i * run + at - start, load(x, row * inputs + at, WIDTH))
        x_rows = row_starts(len(active), run, -start)
        for unit in range(first * UNITS, last * UNITS, UNITS):
            these = leading(weight_rows[unit:], UNITS)
            for sample in range(0, len(active), SAMPLES):
                samples = leading(x_rows[sample:], SAMPLES)
                turn = AHEAD * sample // SAMPLES
                next_a = weight_rows[unit + UNITS + turn % UNITS]
                next_b = weight_rows[unit + UNITS + (turn + 1) % UNITS]
                tile = zero_tile(PAIRS, LANES)
                for at in range(start, stop, LANES):
                    prefetch(weight, next_a + at)
                    if AHEAD > 1:
                        prefetch(weight, next_b + at)
                    tile = add_pairs(tile, weight, these, x_near, samples, at)
                put(sums, SUMS, 0, tile, False)
                for i in range(min(SAMPLES, len(active) - sample)):
                    row = active[sample + i]
                    for j in range(min(UNITS, units - unit)):
                        out[row, unit + j] += total(load(sums, (j * SAMPLES + i) * LANES, LANES))


class Update(NamedTuple):
    """An SGD step on the weight, whose gradient is `grad.T @ x`."""

    x: np.ndarray
    nonzero: np.ndarray
    velocity: np.ndarray
    rate: float
    momentum: float
    decay: float


@kernel
def backward(
    part: int,
    parts: int,
    wanted: np.ndarray,
    grad: np.ndarray,
    weight: np.ndarray,
    x_grad: np.ndarray,
    update: Update | None,
) -> None:
    """x_grad = grad @ weight, and then the update. Both skip the zeros that a ReLU leaves in grad.

    `wanted` is (panels, samples), and x_grad is zero where it is False. The `near` arrays hold a
    chunk of columns as (panels, samples, `PANEL`).
    """
    batch, inputs, flat_grad = len(grad), weight.shape[1], grad.reshape(-1)
    units = marked_columns(grad) if update is None else np.arange(len(weight))
    weight_rows, grad_rows = times(units, inputs), times(np.arange(batch), len(weight))
    # So many units are worked on together. At a small batch, more rows would stream more slowly.
    depth = min((batch + 15) // 16 * 16, 64)
    by_sample = new_lists((len(units) // depth + 1) * batch, grad.size)
    by_unit = new_lists(len(units), grad.size)
    for top in range(0, len(units), depth):
        lists = Lists(by_sample.starts[top // depth * batch :], by_sample.places, by_sample.factors)
        block = slice(top, top + depth)
        list_nonzeros(lists, flat_grad, grad_rows, units[block], weight_rows[block])
    sample_starts, sample_places, sample_factors = by_sample
    unit_starts, unit_places, unit_factors = by_unit
    chunk = max(CACHED // batch // PANEL, 1) * PANEL
    x_near, x_grad_near, step = scratch(batch * chunk), scratch(batch * chunk), scratch(PANEL)
    first, last = share(len(wanted), part, parts)
    for start in range(first * PANEL, last * PANEL, chunk):
        width = min(chunk, last * PANEL - start)
        in_chunk = slice(start // PANEL, (start + width) // PANEL)
        x_grad_near.fill(0)
        if update is None:
            panels = marked_columns(wanted[in_chunk].T)
        else:
            panels, active = np.arange(width // PANEL), marked_columns(update.nonzero[in_chunk])
            rows, places = times(active, len(weight)), times(active, np.intp(PANEL))
            list_nonzeros(by_unit, flat_grad, units, rows, places)
            for sample in active:
                for at in range(0, width, WIDTH):
                    near = at // PANEL * PANEL * batch + sample * PANEL + at % PANEL
                    store(x_near, near, load(update.x, sample * inputs + start + at, WIDTH))
        for top in range(0, len(units), depth):
            bottom = min(top + depth, len(units))
            for turn, panel in enumerate(panels):
                at = panel * PANEL
                corner = start + at
                # After a block's last panel comes the next block's first.
                next_top = top if turn + 1 < len(panels) else bottom
                ahead = start + panels[(turn + 1) % len(panels)] * PANEL
                for sample in range(batch):
                    some = share(min(depth, len(units) - next_top), sample, batch)
                    for unit in range(next_top + some[0], next_top + some[1]):
                        for line in range(0, PANEL, LINE):
                            prefetch(weight, ahead + weight_rows[unit] + line)
                    if not wanted[corner // PANEL, sample]:
                        continue
                    tile, index = zero_tile(PIECES, WIDTH), top // depth * batch + sample
                    for k in range(sample_starts[index], sample_starts[index + 1]):
                        place = corner + sample_places[k]
                        tile = add_multiples(tile, weight, ACROSS, place, sample_factors[k])
                    put(x_grad_near, ACROSS, at * batch + sample * PANEL, tile, True)
                if update is None:
                    continue
                velocity = update.velocity
                for unit in range(top, bottom):
                    for line in range(0, PANEL, LINE):
                        prefetch(velocity, ahead + (unit + next_top - top) * inputs + line)
                    tile = zero_tile(PIECES, WIDTH)
                    for k in range(unit_starts[unit], unit_starts[unit + 1]):
                        place = at * batch + unit_places[k]
                        tile = add_multiples(tile, x_near, ACROSS, place, unit_factors[k])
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
