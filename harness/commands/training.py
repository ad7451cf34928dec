"""Running a schedule's folds: each is stored as it ends, and the report follows."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from rich.console import Console

from harness.analysis.race import clearly_behind
from harness.commands.progress import Bar
from harness.commands.publishing import REPORT, publish_report
from harness.core.records import Failure, Fold, Result, Split
from harness.data.image_index import save_index
from harness.planning.configuration import Configuration
from harness.planning.schedule import Schedule
from harness.store.results import Store
from harness.tracking.mirror import Mirror
from harness.workers.task import Fault, Pool, Task

REPORT_SECONDS = 30
"""The report is refreshed at most this often."""
SIDE_SHARE = 0.025
"""Of a run's time, at most about this goes to refreshing the report, and to judging the race."""


@dataclass
class FoldRunner:
    schedule: Schedule
    pool: Pool
    store: Store
    mirror: Mirror
    console: Console
    timeout: float | None = None
    deadline: float | None = None
    """By `time.monotonic`. With one, the configurations race."""
    refresh_report: bool = False
    _running: dict[Task, tuple[Configuration, Split]] = field(default_factory=dict)
    _next_report: float = 0.0
    _started: float = field(default_factory=time.monotonic)
    _judging_seconds: float = 0.0

    def run(self, *, lower_repeats: bool = True) -> list[str]:
        """Returns a line for each fold that failed."""
        schedule, problems = self.schedule, []
        self._begin(lower_repeats)
        with Bar(self.console, schedule.unfinished.total(), "folds") as bar:
            for task, answer in self.pool.run(self._tasks(), self.deadline):
                each, split = self._running.pop(task)
                ranking_stood = schedule.ranking_stands
                if problem := self._store(each, split, answer):
                    problems.append(problem)
                    self.console.print(f"Failed: {problem}", style="red")
                allowed = 1 + SIDE_SHARE * (time.monotonic() - self._started)
                if self.deadline and self._judging_seconds < allowed:
                    self._judge_race()
                seconds_left = self._seconds_left()
                bar.advance(seconds_left)
                if self.refresh_report and seconds_left > REPORT_SECONDS:
                    self._refresh(first_ranking=schedule.ranking_stands and not ranking_stood)
        if self.deadline:
            self._judge_race()
        return problems

    def results(self) -> list[Result]:
        """Cut to the repeats that were asked for."""
        setups = [each.setup for each in self.schedule.configurations]
        return [self.store.result(setup.key).first(setup.protocol.repeats) for setup in setups]

    def _begin(self, lower_repeats: bool) -> None:
        configurations = self.schedule.configurations
        planned = [(each.setup, each.data.catalogue) for each in configurations]
        self.store.begin(*planned, lower_repeats=lower_repeats)
        for data in {each.data.catalogue.digest: each.data for each in configurations}.values():
            save_index(self.store, data.catalogue, data.origin, data.pixels)
        for each in configurations:
            self.store.mark_stopped(each.setup.key, False)
            for split in self.store.missing(each.setup.key, each.splits):
                self.store.set_aside(each.setup.key, split)
        self._next_report = time.monotonic() + REPORT_SECONDS
        if self.deadline:
            self._judge_race()

    def _tasks(self) -> Iterator[Task | None]:
        schedule = self.schedule
        for fold in schedule.race(self.deadline) if self.deadline else schedule.in_order():
            if fold is None:
                yield None
                continue
            each, split = fold
            task = replace(each.task(split, self.timeout), seconds=schedule.estimates.fold(each))
            self._running[task] = fold
            yield task

    def _store(self, each: Configuration, split: Split, answer: Fold | Fault) -> str | None:
        """Returns a line if the fold failed."""
        key, problem = each.setup.key, None
        if isinstance(answer, Fault):
            failure = Failure(split.repeat, split.fold, answer.error, answer.details, time.time())
            self.store.put(key, failure)
            problem = (
                f"{each.setup.title}, repeat {split.repeat}, fold {split.fold}: {answer.error}"
            )
        else:
            self.store.put(key, answer)
            self.schedule.estimates.learn(each, [answer])
        self.schedule.ended(each, split)
        self.mirror.update(key)
        return problem

    def _judge_race(self) -> None:
        """Judged afresh each time, so a configuration goes on if later folds put it back."""
        started, results = time.thread_time(), self.results()
        self.schedule.behind = clearly_behind(results)
        for result in results:
            key = result.setup.key
            if (stopped := self.schedule.is_stopped(key)) != result.stopped:
                self.store.mark_stopped(key, stopped)
                self.mirror.update(key)
        self._judging_seconds += time.thread_time() - started

    def _seconds_left(self) -> float:
        needed = self.schedule.estimates.run(self.schedule.unstopped())
        return min(needed, (self.deadline or math.inf) - time.monotonic())

    def _refresh(self, first_ranking: bool) -> None:
        started = time.monotonic()
        if first_ranking or started > self._next_report:
            publish_report(self.results(), self.store, self.mirror, figures=False)
            took = time.monotonic() - started
            self._next_report = started + max(took / SIDE_SHARE, REPORT_SECONDS)
        if first_ranking:
            self.console.print(f"The first ranking stands: see {REPORT} or `harness results`.")
