"""The residual co-occurrences against a plain loop."""

from collections import Counter
from itertools import combinations, product

import numpy as np
from numpy.testing import assert_allclose
from scipy.signal import correlate2d

from harness_plugins.baselines.features import rich_colour
from harness_plugins.baselines.features.levels import to_levels
from harness_plugins.baselines.features.rich import NAMES, rich

KERNELS = [
    [[-1, 1]],
    [[-1], [1]],
    [[1, -2, 1]],
    [[1], [-2], [1]],
    [[0, 1, 0], [1, -4, 1], [0, 1, 0]],
]


def pairs(values, down, right, octaves):
    def symbol(value):
        return min(int(value).bit_length(), octaves) * np.sign(value)

    places = np.ndindex(len(values) - down, values.shape[1] - right)
    counts = Counter((symbol(values[y, x]), symbol(values[y + down, x + right])) for y, x in places)
    return [counts[key] / counts.total() for key in product(range(-octaves, octaves + 1), repeat=2)]


def test_rich_agrees_with_a_loop(patch):
    patch = np.tile(patch, (5, 5))[:23, :19]
    x, expected = to_levels(patch[None])[0].astype(int), []
    for kernel, step in product(KERNELS, [(0, 1), (1, 0)]):
        expected += pairs(correlate2d(x, kernel, "valid"), *step, 6)
    for view in (x, x.T):
        votes = correlate2d(np.sign(np.diff(view)), np.ones((16, 1), int), "valid")
        expected += pairs(votes, 0, 1, 4)
    assert len(expected) == len(set(NAMES))
    assert_allclose(rich(patch[None])[0], expected)


def test_rich_colour_agrees_with_a_loop():
    patch = np.random.default_rng(0).normal(128, [[[3]], [[6]], [[200]]], (3, 23, 19))
    patch = patch.clip(0, 255).astype(np.uint8)
    red, green, blue = patch.astype(int)
    grey = np.rint(0.299 * red + 0.587 * green + 0.114 * blue).astype(int)
    differences = [red - green, blue - green]
    halves = [correlate2d(x, np.ones((2, 2), int), "valid")[::2, ::2] for x in differences]
    expected = rich(grey[None].astype(np.uint8))[0].tolist()
    for x, kernel, step in product(differences + halves, KERNELS, [(0, 1), (1, 0)]):
        expected += pairs(correlate2d(x, kernel, "valid"), *step, 4)
    for both, kernel in product(combinations([grey, *differences], 2), KERNELS):
        rows = np.array([correlate2d(x, kernel, "valid").ravel() for x in both])
        expected += pairs(rows, 1, 0, 4)
    assert len(expected) == len(set(rich_colour.NAMES))
    assert_allclose(rich_colour.rich_colour(patch[None])[0], expected)
    assert_allclose(rich_colour.rich_colour(patch[None] * np.uint16(257))[0], expected)
