"""A progress bar whose time remaining learns from the folds that have ended."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from harness.core.machine import cores
from harness.core.text import duration

PRIOR_SECONDS = 20
"""The plan's estimate counts as this much experience, so that a few folds cannot mislead."""
LINE_SECONDS = 30
"""Where there is no terminal, as in a batch job's log, a line is printed this often."""


class Bar:
    def __init__(self, console: Console, work: Sequence[tuple[str, float]], unit: str) -> None:
        """`work` has, for each task, its kind and its estimated seconds."""
        self._console, self._unit, self._total = console, unit, len(work)
        self._estimates = dict(work)
        self._left = Counter(kind for kind, _ in work)
        self._measured: dict[str, list[float]] = defaultdict(list)
        self._progress = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn(unit),
            TimeElapsedColumn(),
            TextColumn("{task.description}"),
            console=console,
            transient=True,
            refresh_per_second=2,
            disable=not (console.is_terminal or console.is_jupyter),
        )
        self._task = self._progress.add_task("", total=len(work))
        self._started = self._printed = time.monotonic()

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._progress.disable:
            self._progress.stop()

    def advance(self, kind: str, seconds: float | None = None) -> None:
        self._left[kind] -= 1
        self._measured[kind].append(self._estimates[kind] if seconds is None else seconds)
        now, done = time.monotonic(), self._total - self._left.total()
        # The latest of a kind predicts best: its first also paid for compiling and extracting.
        ahead = sum(
            n * (self._measured[k] or [self._estimates[k]])[-1] for k, n in self._left.items()
        )
        behind = sum(map(sum, self._measured.values()))
        pace = (now - self._started + PRIOR_SECONDS) / (behind + PRIOR_SECONDS * cores())
        remaining = f"about {duration(ahead * pace)} remaining"
        self._progress.update(self._task, advance=1, description=remaining)
        if self._progress.disable and (done == 1 or now - self._printed >= LINE_SECONDS):
            self._printed = now
            self._console.print(f"{done}/{self._total} {self._unit}, {remaining}")
