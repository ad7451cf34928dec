"""`run`: plan, train what is missing, and bring the report and MLflow up to date."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, field

from rich.console import Console

from harness.commands.publishing import REPORT, deliver, publish_report
from harness.commands.resources import Resources
from harness.commands.training import FoldRunner
from harness.core.files import require_ours
from harness.core.records import Result
from harness.core.text import duration
from harness.planning.grid.budget import budget_seconds
from harness.planning.grid.request import Request
from harness.planning.planner import Planner
from harness.planning.schedule import Schedule
from harness.planning.summary import closing_seconds, new_disk, plan_summary
from harness.report import REPORT_MARKER
from harness.store.results import Store
from harness.tracking.mirror import Mirror
from harness.tracking.settings import load_tracking
from harness.workers.task import GpuJoined, Pool

SHORT_BUDGET = 300
"""Seconds. Less than this is all spent on folds, and none on timing the networks first."""


@dataclass(frozen=True)
class Outcome:
    results: list[Result]
    """The planned configurations, cut to the repeats that were asked for."""
    problems: list[str] = field(default_factory=list)
    """Failed folds and broken plugins."""


def run(
    request: Request, resources: Resources, console: Console, *, dry_run: bool = False
) -> Outcome:
    started = time.monotonic()
    while True:
        try:
            return _run(request, resources, console, started, dry_run)
        except GpuJoined:
            console.print(
                "A worker with a GPU has joined. Planning again, to train networks on it."
            )


def _run(
    request: Request, resources: Resources, console: Console, started: float, dry_run: bool
) -> Outcome:
    store, tracking = Store(), load_tracking()
    require_ours(REPORT, REPORT_MARKER)
    with ExitStack() as workers:
        local = workers.enter_context(resources.local_pool(store))
        pool: Pool = local
        if resources.cluster:
            pool = _cluster(resources.cluster, request.device == "cuda", workers, console)
        with console.status("Checking the grid and reading the images"):
            planner = Planner(request, store, local, resources.timeout, pool)
            plan, grid = planner.plan(), planner.expansion.grid
        budget = budget_seconds(grid.budget) if grid.budget else None
        schedule = Schedule(plan.configurations, store, pool)
        if schedule.unfinished.total() and pool is local:
            store.cache.require_room(new_disk(schedule, store.cache))
        if budget is None or budget >= SHORT_BUDGET:
            with console.status("Timing the networks"):
                schedule.estimates.time_networks(schedule.remaining())
        console.print(plan_summary(plan, schedule, pool, local.cache, budget))
        problems = [f"{what}: {why}" for what, why in plan.faults.items()]
        if dry_run:
            return Outcome([], problems)
        deadline = None
        if budget:
            deadline = started + budget - min(closing_seconds(len(plan.configurations)), budget / 4)
        with Mirror(store, tracking) as mirror:
            runner = FoldRunner(
                schedule,
                pool,
                store,
                mirror,
                console,
                resources.timeout,
                deadline,
                refresh_report=True,
            )
            to_run = schedule.unfinished.total()
            problems += runner.run()
            if schedule.unfinished.total() == to_run and (left := schedule.unstopped()):
                shortest = duration(min(schedule.estimates.fold(each) for each, _ in left))
                console.print(
                    f"No fold ended within the budget. The shortest that is left takes about "
                    f"{shortest}, after the run's start: give a larger --budget."
                )
            workers.close()
            if results := runner.results():
                with console.status("Writing the report"):
                    publish_report(results, store, mirror)
            deliver(mirror, console)
    return Outcome(results, problems)


def _cluster(address: str, with_gpu: bool, stack: ExitStack, console: Console) -> Pool:
    from harness.workers.cluster import ClusterPool

    pool = stack.enter_context(ClusterPool(address))
    wanted = "a worker that declares the resource GPU" if with_gpu else "a worker"
    console.print(f"Connected to {address}; waiting until it has {wanted}.")
    pool.wait_for_a_worker(with_gpu=with_gpu)
    return pool
