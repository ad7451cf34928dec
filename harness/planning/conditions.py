"""The conditions that `--degrade` and `--curve` ask for, and what they add to a fold's cost."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.core.errors import InputError, suggest
from harness.core.method import Cost, Method
from harness.core.records import Catalogue, Condition, Split
from harness.core.spelling import folded
from harness.evaluation.conditions import CURVES, refits
from harness.evaluation.tuning import Tuned
from harness.patches.degrade import degradations
from harness.planning.grid.schema import Grid

MOST_CONDITIONS = 100
SCORING_SHARE = 0.03
"""Of a fold's time, about this goes to scoring its test side once."""


def degradation_conditions(grid: Grid) -> list[Condition]:
    """Also checks the curves, so that a mistake is named before any image is read."""
    found = [each.condition() for text in grid.degrade for each in degradations(text)]
    if len(found) + sum(len(_parse_curve(text)[1]) for text in grid.curve) > MOST_CONDITIONS:
        raise InputError(f"--degrade and --curve are past the limit of {MOST_CONDITIONS} levels.")
    return list(dict.fromkeys(found))


def curve_sizes(catalogue: Catalogue, splits: Sequence[Split], cuts: np.ndarray) -> dict[str, int]:
    """Where each curve ends: at the usual fold. `cuts` are the patcher's samples an image."""
    groups, patches = catalogue.groups_per_class(splits[0].train).max(), cuts.max()
    return {"groups": int(groups), "patches": int(patches), "test-patches": int(patches)}


def conditions_of(grid: Grid, sizes: dict[str, int], method: Method) -> tuple[Condition, ...]:
    """A level at or past the end of its curve would repeat the usual fold, and is left out.

    So is one group a class for a tuned method, which could make no inner folds of it.
    """
    found = degradation_conditions(grid)
    for text in grid.curve:
        axis, levels = _parse_curve(text)
        doubling = [2**power for power in range(sizes[axis].bit_length())]
        least = 2 if axis == "groups" and isinstance(method, Tuned) else 1
        kept = [level for level in levels or doubling if least <= level < sizes[axis]]
        found += [Condition(f"{axis}={level}", "curve", axis, level) for level in kept]
    return tuple(dict.fromkeys(found))


def with_conditions(cost: Cost, conditions: Sequence[Condition], sizes: dict[str, int]) -> Cost:
    fits = sum((each.level or 0) / sizes[each.axis] for each in conditions if refits(each))
    versions = 1 + sum(each.kind == "degradation" for each in conditions)
    return replace(
        cost,
        seconds=cost.seconds * (1 + fits + SCORING_SHARE * len(conditions)),
        once_seconds=cost.once_seconds * versions,
        disk=cost.disk * versions,
    )


def _parse_curve(text: str) -> tuple[str, list[int]]:
    axis, _, written = folded(text).replace(":", "=").replace("_", "-").partition("=")
    if axis not in CURVES:
        raise InputError(f"There is no --curve '{axis}'. {suggest(axis, CURVES)}")
    levels = [item for item in written.split(",") if item]
    if not all(item.isdecimal() and len(item) < 10 and int(item) for item in levels):
        raise InputError(f"--curve {text}: give whole numbers from 1, as in {axis}=2,4,8.")
    return axis, sorted(map(int, levels))
