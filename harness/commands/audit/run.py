"""`harness audit`: plan one configuration, finish its folds, examine it and store the verdicts."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from rich.console import Console

from harness.analysis.audit.survey import audited_count
from harness.analysis.audit.verdict import Verdict
from harness.commands.audit.examine import examine
from harness.commands.progress import Bar
from harness.commands.publishing import REPORT, deliver, publish_report
from harness.commands.resources import Resources
from harness.commands.training import FoldRunner
from harness.core.errors import InputError
from harness.core.files import require_ours
from harness.core.records import Setup
from harness.core.text import counted, duration
from harness.planning.configuration import Configuration
from harness.planning.grid.request import Request
from harness.planning.planner import Plan, Planner
from harness.planning.schedule import Schedule
from harness.planning.summary import plan_summary
from harness.report import REPORT_MARKER
from harness.report.evidence import draw_evidence
from harness.store.results import Store
from harness.tracking.mirror import Mirror
from harness.tracking.settings import load_tracking
from harness.workers.task import Fault, Pool, Task

LEAST_PERMUTATIONS = 19
USUAL_VERSIONS = 15
SECONDS_AN_IMAGE = 5e-3
SECONDS_A_PIXEL = 2e-8
"""What altering an image and handing it to a method take, beyond the method's own work."""


class FitFailed(Exception):
    """A fold that the audit needs gave no score."""


def audit(
    request: Request, resources: Resources, permutations: int, console: Console, *, dry_run: bool
) -> tuple[Setup, list[Verdict]]:
    if permutations and permutations < LEAST_PERMUTATIONS:
        raise InputError(
            f"--permutations must be {LEAST_PERMUTATIONS} or more, since fewer cannot show "
            "p <= 0.05. Leave it out to shuffle the labels without refitting."
        )
    store, tracking = Store(), load_tracking()
    require_ours(REPORT, REPORT_MARKER)
    with resources.local_pool(store) as pool:
        subject = Planner(request, store, pool, resources.timeout).one()
        schedule = Schedule([subject], store, pool)
        fits = (1 + permutations) * subject.setup.protocol.per_repeat
        console.print(plan_summary(Plan([subject]), schedule, pool, store.cache))
        console.print(_cost(subject, fits, schedule, pool))
        if dry_run:
            return subject.setup, []
        with Mirror(store, tracking) as mirror:
            runner = FoldRunner(schedule, pool, store, mirror, console, resources.timeout)
            if problems := runner.run(lower_repeats=False):
                deliver(mirror, console)
                raise FitFailed(problems[0])
            [result] = runner.results()
            with Bar(console, fits, "fits") as bar:
                run = partial(_run_tasks, pool=pool, bar=bar, timeout=resources.timeout)
                found = examine(subject, result, run, permutations)
            rows = [asdict(verdict) for verdict in found.verdicts]
            store.put_audit(subject.setup.key, rows, draw_evidence(found.maps, result.catalogue))
            publish_report(store.current(), store, mirror)
            deliver(mirror, console)
    return subject.setup, found.verdicts


def _cost(subject: Configuration, fits: int, schedule: Schedule, pool: Pool) -> str:
    pack = subject.data.pixels.pack
    images = audited_count(pack)
    values = subject.workload.channels * pack.shapes.prod(axis=1).mean()
    altering = images * (SECONDS_AN_IMAGE + values * SECONDS_A_PIXEL)
    scoring = USUAL_VERSIONS * (altering + subject.cost.once_seconds * images / len(pack))
    seconds = schedule.estimates.run([(subject, fits)]) + scoring / pool.jobs
    return (
        f"The audit then needs {counted(fits, 'more fit')}, and scores altered versions of "
        f"{counted(images, 'image')}: roughly {duration(seconds)}."
    )


def _run_tasks(tasks: Sequence[Task], pool: Pool, bar: Bar, timeout: float | None) -> list[Any]:
    tasks, answers = [replace(task, timeout=timeout) for task in tasks], {}
    for task, answer in pool.run(tasks):
        if isinstance(answer, Fault):
            raise FitFailed(answer.error)
        answers[task] = answer
        bar.advance()
    return [answers[task] for task in tasks]
