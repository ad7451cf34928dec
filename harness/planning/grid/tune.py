"""Parameters marked as tuned: `rate: {tune: [0.01, 0.1]}`, or `rate=tune(0.01|0.1)`."""

import math
import re
from collections.abc import Callable, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from harness.core.errors import InputError
from harness.core.method import Method
from harness.evaluation.tuning import Tuned

MOST_CANDIDATES = 200
WRITTEN = re.compile(r"tune\s*\(([^()]*)\)", re.IGNORECASE)
HOW = "Write rate=tune(0.01|0.1), in quotes for the shell, or in a grid rate: {tune: [0.01, 0.1]}."


def tuned_values(value: Any) -> list[Any] | None:
    """The values to choose from, or None for a parameter that is not marked."""
    if isinstance(value, Mapping) and [str(key).lower() for key in value] == ["tune"]:
        [values] = value.values()
        return list(values) if isinstance(values, list | tuple) else [values]
    if isinstance(value, str) and (match := WRITTEN.fullmatch(value.strip())):
        # Beside a bar, a comma is a decimal comma: splitting there would invent values.
        separator = "|" if "|" in match[1] else ","
        return [each.strip() for each in match[1].split(separator) if each.strip()]
    return None


def as_written(value: Any) -> str:
    """A parameter's value on the command line."""
    if (values := tuned_values(value)) is not None:
        return f"tune({'|'.join(map(as_written, values))})"
    return str(value).lower() if isinstance(value, bool) else str(value)


def tuned_method(
    name: str, space: Mapping[str, list[Any]], build: Callable[[dict[str, Any]], Any]
) -> Tuned:
    """`build` makes the component from one value of each parameter in `space`."""
    for key, values in space.items():
        if not values:
            raise InputError(f"{name}: give '{key}' some values to tune over. {HOW}")
    if math.prod(map(len, space.values())) > MOST_CANDIDATES:
        raise InputError(
            f"Tuning {name} would try more than {MOST_CANDIDATES} combinations of values in each "
            "fold. Give fewer."
        )
    built = [build(dict(zip(space, each, strict=True))) for each in product(*space.values())]
    if not isinstance(built[0], Method):
        raise InputError(
            f"{name} is a {built[0].kind}, and only a method's parameters can be tuned. Give "
            f"'{min(space)}' one value, or a list in a grid to compare several."
        )
    candidates = {_label(each, space): each for each in built}
    if len(candidates) < 2:
        raise InputError(f"{name}: tuning needs two or more different values. {HOW}")
    for key in space:
        if any(isinstance(each.model_dump()[key], Path) for each in built):
            raise InputError(
                f"{name}: '{key}' is a file or folder, which cannot be tuned. Give one, or a list "
                "in a grid to compare several."
            )
    if len({each.reads() for each in built}) > 1:
        raise InputError(
            f"{name}: {', '.join(space)} cannot be tuned over these values, since they need the "
            "patches in different forms. Give one value, or a list in a grid to compare several."
        )
    if len({each.augmented_with() for each in built}) > 1:
        raise InputError(
            f"{name}: augment cannot be tuned, since the inner folds score unaltered images and "
            "would not show what it gains. Give one value, or a list in a grid to compare several."
        )
    return Tuned.of(candidates, list(space))


def _label(candidate: Method, space: Mapping[str, Any]) -> str:
    values = candidate.model_dump(mode="json")
    return ",".join(f"{key}={as_written(values[key])}" for key in space)
