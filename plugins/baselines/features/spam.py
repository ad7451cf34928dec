"""The second-order subtractive pixel adjacency matrix of Pevny, Bas and Fridrich."""

from itertools import product

import numpy as np

from .levels import to_levels
from .runs import SPAN, count_runs

LIMIT = 3
NAMES = [
    f"{kind}_{first}_{second}_{third}"
    for kind in ("straight", "diagonal")
    for first, second, third in product(range(-LIMIT, LIMIT + 1), repeat=3)
]

_SYMBOLS = SPAN.clip(-LIMIT, LIMIT) + LIMIT


def spam(patches: np.ndarray, joint: bool = False) -> np.ndarray:
    """The probability of a third difference given the two before it, or their `joint` one."""
    x = to_levels(patches).astype(np.int16)
    straight = _both_ways(x[:, :, :-1] - x[:, :, 1:], 0, 1, joint)
    straight += _both_ways(x[:, :-1] - x[:, 1:], 1, 0, joint)
    diagonal = _both_ways(x[:, :-1, :-1] - x[:, 1:, 1:], 1, 1, joint)
    diagonal += _both_ways(x[:, :-1, 1:] - x[:, 1:, :-1], 1, -1, joint)
    return np.hstack([straight, diagonal]) / 4


def _both_ways(differences: np.ndarray, down: int, right: int, joint: bool) -> np.ndarray:
    there = count_runs(differences, _SYMBOLS, 3, down, right)
    # The opposite direction has the same differences, negated and in reverse order.
    back = there.swapaxes(1, 3)[:, ::-1, ::-1, ::-1]
    given = (1, 2, 3) if joint else (3,)
    forth, back = (counts / counts.sum(given, keepdims=True).clip(1) for counts in (there, back))
    return (forth + back).reshape(len(there), -1)
