"""Stratified, grouped splits that really differ between repeats."""

from collections.abc import Sequence

import numpy as np

from harness.core.digest import seed_of
from harness.core.errors import InputError, bullets
from harness.core.protocol import Protocol
from harness.core.records import Catalogue, Split

TRIES = 40


def make_splits(catalogue: Catalogue, protocol: Protocol, seed: int) -> list[Split]:
    """A repeat's splits do not depend on how many repeats follow it."""
    used = np.arange(len(catalogue.labels))
    if protocol.balance:
        smallest = np.bincount(catalogue.labels).min()
        used = draw(used, catalogue.labels, smallest, _rng(seed, "balance"))
    _require_groups(catalogue, used, protocol)
    k_fold = protocol.kind == "k-fold"
    shares = [1.0] * protocol.folds if k_fold else [protocol.test, protocol.train]
    quota = None if k_fold else (protocol.train, protocol.test)
    splits: list[Split] = []
    earlier: set[bytes] = set()
    for repeat in range(1, protocol.repeats + 1):
        sides = _divide(catalogue, used, shares, _rng(seed, "folds", repeat), earlier)
        for fold in range(protocol.per_repeat):
            train, validation = used[sides != fold], used[:0]
            if protocol.validation:
                rng, share = _rng(seed, "validation", repeat, fold), protocol.validation
                withheld = _divide(catalogue, train, [share, 1 - share], rng, set()) == 0
                train, validation = train[~withheld], train[withheld]
            split = Split(repeat, fold + 1, train, validation, used[sides == fold], quota)
            _require_classes(catalogue, split)
            splits.append(split)
    return splits


def draw(items: np.ndarray, labels: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` items of each label, at random, in their first order."""
    drawn = [rng.choice(items[labels == y], count, replace=False) for y in np.unique(labels)]
    return np.sort(np.concatenate(drawn))


def _rng(*coordinates: object) -> np.random.Generator:
    return np.random.default_rng(seed_of(*coordinates))


def _divide(
    catalogue: Catalogue,
    images: np.ndarray,
    shares: Sequence[float],
    rng: np.random.Generator,
    earlier: set[bytes],
) -> np.ndarray:
    """A side for each image: every class on every side if it can be, and unlike earlier ones."""
    _, groups = np.unique(catalogue.groups[images], return_inverse=True)
    counts = np.zeros((groups.max() + 1, len(catalogue.classes)))
    np.add.at(counts, (groups, catalogue.labels[images]), 1)
    attempts = []
    for _ in range(TRIES):
        sides, held = _deal(counts, np.divide(shares, sum(shares)), rng)
        _, firsts = np.unique(sides, return_index=True)
        # Equal folds are the same division under any numbering.
        name = (firsts[sides] if len(set(shares)) == 1 and held.any(1).all() else sides).tobytes()
        attempts.append(((int((held == 0).sum()), name in earlier), name, sides))
        if attempts[-1][0] == (0, False):
            break
    _, name, sides = min(attempts, key=lambda attempt: attempt[0])
    earlier.add(name)
    return sides[groups]


def _deal(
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


def _require_groups(catalogue: Catalogue, used: np.ndarray, protocol: Protocol) -> None:
    sides = protocol.folds if protocol.kind == "k-fold" else 2
    needed = max(sides, 3 if protocol.validation else 2)
    pairs = np.unique(np.column_stack([catalogue.labels[used], catalogue.groups[used]]), axis=0)
    found = np.bincount(pairs[:, 0], minlength=len(catalogue.classes))
    if found.min() < needed:
        few = [f"{c}: {n}" for c, n in zip(catalogue.classes, found, strict=True) if n < needed]
        fewer = f", or use --folds {found.min()}" if 2 <= found.min() < sides else ""
        raise InputError(
            f"Too few groups for {protocol}: each class needs {needed}, and identical images "
            f"count as one. Add images from more groups{fewer}. Groups found:{bullets(few)}"
        )


def _require_classes(catalogue: Catalogue, split: Split) -> None:
    absent = np.setdiff1d(catalogue.labels, catalogue.labels[split.train])
    if absent.size or not split.test.size:
        lack = f"'{catalogue.classes[absent[0]]}' to train on" if absent.size else "test image"
        raise InputError(
            f"Too few groups: fold {split.fold} of repeat {split.repeat} would have no {lack}. "
            "Add images from more groups, or withhold less for validation."
        )
