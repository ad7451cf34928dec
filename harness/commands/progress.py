"""A progress bar, or lines of progress where there is no terminal."""

import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from harness.core.text import duration

LINE_SECONDS = 30
"""Where there is no terminal, as in a batch job's log, a line is printed this often."""


class Bar:
    def __init__(self, console: Console, total: int, unit: str) -> None:
        self._console, self._unit, self._total, self._done = console, unit, total, 0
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
        self._task = self._progress.add_task("", total=total)
        self._started = self._printed = time.monotonic()

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._progress.disable:
            self._progress.stop()

    def advance(self, seconds_left: float | None = None) -> None:
        """Without an estimate, the tasks to come are taken to be like those that have ended."""
        now, self._done = time.monotonic(), self._done + 1
        if seconds_left is None:
            seconds_left = (now - self._started) * (self._total / self._done - 1)
        remaining = f"about {duration(seconds_left)} remaining"
        self._progress.update(self._task, advance=1, description=remaining)
        if self._progress.disable and (self._done == 1 or now - self._printed >= LINE_SECONDS):
            self._printed = now
            self._console.print(f"{self._done}/{self._total} {self._unit}, {remaining}")
