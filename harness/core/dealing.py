"""Dealing whole groups to folds, with every class spread as evenly as the groups allow."""

from collections.abc import Sequence

import numpy as np

TRIES = 40


def deal_groups(
    labels: np.ndarray,
    groups: np.ndarray,
    shares: Sequence[float],
    rng: np.random.Generator,
    earlier: set[bytes] | None = None,
) -> np.ndarray:
    """A side for each item, with sides in the proportions of `shares`.

    Where the groups allow it, every side has every class, and the division differs from those
    in `earlier`, to which it is added.
    """
    earlier = set() if earlier is None else earlier
    groups, labels = (np.unique(each, return_inverse=True)[1] for each in (groups, labels))
    counts = np.zeros((groups.max() + 1, labels.max() + 1))
    np.add.at(counts, (groups, labels), 1)
    attempts = []
    for _ in range(TRIES):
        sides, held = _deal_once(counts, np.divide(shares, sum(shares)), rng)
        division = sides
        if len(set(shares)) == 1 and held.any(axis=1).all():
            # Equal folds are the same division under any numbering.
            division = np.unique(sides, return_index=True)[1][sides]
        faults = (int((held == 0).sum()), division.tobytes() in earlier)
        attempts.append((faults, division, sides))
        if not any(faults):
            break
    _, division, sides = min(attempts, key=lambda attempt: attempt[0])
    earlier.add(division.tobytes())
    return sides[groups]


def classes_in_turn(
    classes: int, count: int, turns: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """For each turn, `count` classes at random among those that have had the fewest turns."""
    had, chosen = np.zeros(classes), []
    for _ in range(turns):
        chosen.append(np.sort(np.argsort(had + rng.random(classes))[:count]))
        had[chosen[-1]] += 1
    return chosen


def draw(items: np.ndarray, labels: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` items of each label, at random, in their first order."""
    drawn = [rng.choice(items[labels == y], count, replace=False) for y in np.unique(labels)]
    return np.sort(np.concatenate(drawn))


def _deal_once(
    counts: np.ndarray, shares: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Give each group to the side that is shortest of its classes.

    Large groups tend to go first, so that small ones can even things out. Strictly by size, as
    scikit-learn has it, every repeat would be the same.
    """
    sizes = counts.sum(axis=1)
    weights = counts / counts.sum(axis=0) ** 2
    # The sides' overall sizes only settle ties.
    weights = weights + 1e-6 * weights[weights > 0].min()
    held = np.zeros((len(shares), counts.shape[1]))
    sides = np.empty(len(counts), np.int64)
    # Any fold may fill first; unequal sides each get a first group before the larger gets more.
    turn = rng.permutation(len(shares))
    for group in np.argsort(-sizes * rng.random(len(counts))):
        side = turn[((held @ weights[group]) / shares)[turn].argmin()]
        sides[group] = side
        held[side] += counts[group]
    return sides, held
