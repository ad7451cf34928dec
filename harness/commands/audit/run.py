"""Auditing one configuration: the fits that the checks need, in order."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import count, islice
from typing import Any

import numpy as np
from rich.console import Console

from harness.commands.audit import checks
from harness.commands.audit.giveaways import check_duplicates, check_metadata, metadata
from harness.commands.audit.permutation import permute
from harness.commands.audit.stress import erased, stress
from harness.commands.audit.verdict import Verdict
from harness.commands.progress import Bar
from harness.commands.publishing import deliver, publish_report
from harness.commands.resources import Resources
from harness.commands.training import FoldRunner
from harness.core.digest import seed_of
from harness.core.errors import InputError
from harness.core.records import Result, Setup
from harness.core.text import duration
from harness.planning.configuration import Configuration
from harness.planning.grid.request import Request
from harness.planning.grid.spec import ComponentSpec
from harness.planning.patching import place_patchers
from harness.planning.planner import Plan, Planner
from harness.planning.schedule import Schedule
from harness.planning.summary import plan_summary
from harness.protocols import protocols
from harness.store.results import Store
from harness.tracking.mirror import Mirror
from harness.tracking.settings import load_tracking
from harness.workers.local import LocalPool
from harness.workers.task import Fault, Pool, Task

LEAST_PERMUTATIONS = 19


class FitFailed(Exception):
    """A fold that the audit needs gave no score."""


def audit(
    request: Request, resources: Resources, permutations: int, console: Console, *, dry_run: bool
) -> tuple[Setup, list[Verdict]]:
    if permutations < LEAST_PERMUTATIONS:
        raise InputError(f"--permutations must be {LEAST_PERMUTATIONS} or more, for p <= 0.05.")
    store, tracking = Store(), load_tracking()
    with resources.local_pool(store) as pool:
        planner = Planner(request, store, pool, resources.timeout)
        subject = planner.one()
        beside = _control(subject, planner, pool)
        plan = Plan(list({each.setup.key: each for each in (subject, beside)}.values()))
        schedule = Schedule(plan.configurations, store, pool)
        console.print(plan_summary(plan, schedule, pool, store.cache))
        fits = 2 * len(subject.splits) + permutations * subject.setup.protocol.per_repeat
        console.print(
            f"The audit then needs up to {fits} more fits, most for its {permutations} "
            f"permutations: roughly {duration(schedule.estimates.run([(subject, fits)]))}."
        )
        if dry_run:
            return subject.setup, []
        with Mirror(store, tracking) as mirror:
            runner = FoldRunner(schedule, pool, store, mirror, console, resources.timeout)
            if problems := runner.run(lower_repeats=False):
                deliver(mirror, console)
                raise FitFailed(problems[0])
            results = runner.results()
            with Bar(console, fits, "fits") as bar:
                auditor = _Auditor(subject, results[0], pool, bar, resources.timeout)
                content, *others = auditor.content_and_robustness()
                shuffled = auditor.permutation(permutations)
            verdicts = [
                checks.brightness(results[0], results[-1]),
                content,
                shuffled,
                check_metadata(metadata(subject.data), subject.data),
                check_duplicates(subject.data),
                *others,
                checks.LIMITS,
            ]
            rows = [asdict(verdict) for verdict in verdicts]
            store.put_audit(subject.setup.key, rows)
            same_data = [r for r in store.current() if r.setup.dataset == subject.setup.dataset]
            publish_report(same_data or results, store, mirror)
            deliver(mirror, console)
    return subject.setup, verdicts


def _control(subject: Configuration, planner: Planner, pool: LocalPool) -> Configuration:
    """`brightness` on the same patches and folds, as `harness run` would configure it."""
    patches: Any = subject.patches
    if patches.cut.patcher is None:
        whole = planner.expansion.default_patcher("crops").build()
        [patches] = place_patchers(subject.data, [whole], subject.setup.seed, pool)
    control = ComponentSpec(planner.expansion.registry.find("method", "brightness").cls).build()
    return planner.configure(subject.data, patches, control, subject.splits)


class _Auditor:
    def __init__(
        self, subject: Configuration, result: Result, pool: Pool, bar: Bar, timeout: float | None
    ) -> None:
        self.subject, self.result, self.pool, self.bar = subject, result, pool, bar
        self.timeout = timeout

    def content_and_robustness(self) -> list[Verdict]:
        tasks = [self.subject.task(split, self.timeout) for split in self.subject.splits]
        stressed = self._all([replace(task, function=stress) for task in tasks])
        retrained = self._all([replace(task, argument=erased(task.argument)) for task in tasks])
        answers: checks.Answers = defaultdict(list)
        for each in stressed:
            for name, pairs in each.answers.items():
                answers[name] += pairs
        on_erased = replace(self.result, folds=tuple(each.erased for each in stressed))
        again = replace(self.result, folds=tuple(retrained))
        return [checks.content(self.result, on_erased, again, answers), *checks.robustness(answers)]

    def permutation(self, wanted: int) -> Verdict:
        """Stops at the first permutation that does as well, which settles the verdict."""
        real, scores = checks.score(self.result.first(1)), list[float]()
        subjects = (self._permuted(index) for index in count())
        while len(scores) < wanted and max(scores, default=-1) < real:
            batch = list(islice(subjects, min(self.pool.jobs, wanted - len(scores))))
            folds = iter(self._all([e.task(s, self.timeout) for e in batch for s in e.splits]))
            for each in batch:
                own = tuple(islice(folds, len(each.splits)))
                # The same evidence, however many workers there are.
                if max(scores, default=-1) < real:
                    scores.append(checks.score(Result(each.setup, each.data.catalogue, own)))
        return checks.permutation(real, scores)

    def _permuted(self, index: int) -> Configuration:
        subject, catalogue = self.subject, self.subject.data.catalogue
        rng = np.random.default_rng(seed_of("permutation", subject.setup.seed, index))
        shuffled = replace(catalogue, labels=permute(catalogue.labels, catalogue.groups, rng))
        record = subject.setup.protocol
        once = protocols()[record.kind](repeats=1, **record.settings)
        splits = once.splits(shuffled, subject.setup.seed)
        return replace(subject, data=replace(subject.data, catalogue=shuffled), splits=splits)

    def _all(self, tasks: Sequence[Task]) -> list[Any]:
        answers = {}
        for task, answer in self.pool.run(tasks):
            if isinstance(answer, Fault):
                raise FitFailed(f"{self.subject.setup.title}: {answer.error}")
            answers[task] = answer
            self.bar.advance()
        return [answers[task] for task in tasks]
