"""What a benchmark reports, and how both of its sides are timed."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    """The same work done by plain code and by the product. Lower is better on both sides."""

    work: str
    plain_code: str
    plain: float
    ours: float
    target: float
    """The least `plain / ours` that is aimed for."""
    agrees: bool
    """Whether the two sides gave the same answer, checked in this run."""
    unit: str = "s"


def amount(value: float, unit: str = "s") -> str:
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{float(f'{value:.3g}'):,g} {unit}"


def timed(call: Callable[[], T], rounds: int = 3) -> tuple[float, T]:
    """The best wall time of a few rounds, and the last answer. Warm up before calling this."""
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    return min(times), answer


def real_data() -> Path | None:
    """The folder of real images, when there is one."""
    folder = os.environ.get("HARNESS_TEST_DATA")
    return Path(folder).absolute() if folder else None
