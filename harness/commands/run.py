"""The runner: plan, train what is missing, store each fold, and mirror it all to MLflow."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from rich.console import Console

from harness.commands.progress import Bar
from harness.commands.resources import Resources
from harness.core.digest import short
from harness.core.records import Failure, Result
from harness.planning.grid.request import Request
from harness.planning.planner import Plan, Planner
from harness.planning.summary import Pending, new_disk, plan_summary
from harness.store.results import Store
from harness.tracking.mirror import Mirror
from harness.tracking.settings import load_tracking
from harness.workers.task import Fault, Pool

REPORT = Path("harness-report.html")


@dataclass(frozen=True)
class Outcome:
    results: list[Result]
    """The planned configurations, cut to the repeats that were asked for."""
    problems: list[str] = field(default_factory=list)
    """Failed folds and broken plugins."""


def run(
    request: Request, resources: Resources, console: Console, *, dry_run: bool = False
) -> Outcome:
    store, tracking = Store(), load_tracking()
    with ExitStack() as stack:
        local = stack.enter_context(resources.local_pool(store))
        pool = _cluster(resources.cluster, stack, console) if resources.cluster else local
        with console.status("Checking the grid and reading the images"):
            plan = Planner(request, store, local, resources.timeout, pool).plan()
        pending = pending_folds(plan, store)
        console.print(plan_summary(plan, pending, pool, local.cache))
        if pending and pool is local:
            store.cache.require_room(new_disk(pending, store.cache))
        problems = [f"{what}: {why}" for what, why in plan.faults.items()]
        if dry_run:
            return Outcome([], problems)
        begin(plan, store)
        with Mirror(store, tracking) as mirror:
            problems += train(pending, pool, store, mirror, console, resources.timeout)
            stack.close()
            results = stored_results(plan, store)
            if results:
                publish_report(results, store, mirror, console)
            deliver(mirror, console)
    return Outcome(results, problems)


def pending_folds(plan: Plan, store: Store) -> Pending:
    """Repeat 1 of everything comes first, so that a long grid gives a usable table early."""
    pending = [(each, split) for each in plan.configurations for split in each.missing(store)]
    return sorted(pending, key=lambda item: (item[1].repeat, item[0].cost.threads))


def begin(plan: Plan, store: Store, *, lower_repeats: bool = True) -> None:
    planned = [(each.setup, each.data.catalogue) for each in plan.configurations]
    store.begin(*planned, lower_repeats=lower_repeats)
    for each in plan.configurations:
        for split in each.missing(store):
            store.set_aside(each.setup.key, split)


def stored_results(plan: Plan, store: Store) -> list[Result]:
    setups = [each.setup for each in plan.configurations]
    return [store.result(setup.key).first(setup.protocol.repeats) for setup in setups]


def train(
    pending: Pending,
    pool: Pool,
    store: Store,
    mirror: Mirror,
    console: Console,
    timeout: float | None,
) -> list[str]:
    """Run the folds, storing each as it ends. Returns a line for each that failed."""
    tasks = {each.task(split, timeout): (each, split) for each, split in pending}
    work = [(each.setup.key, each.cost.seconds) for each, _ in pending]
    problems = []
    with Bar(console, work, "folds") as bar:
        for task, answer in pool.run(tasks):
            each, split = tasks[task]
            if isinstance(answer, Fault):
                answer = Failure(
                    split.repeat, split.fold, answer.error, answer.details, time.time()
                )
            store.put(each.setup.key, answer)
            mirror.update(each.setup.key)
            if isinstance(answer, Failure):
                where = f"{each.setup.title}, repeat {split.repeat}, fold {split.fold}"
                problems.append(f"{where}: {answer.error}")
                console.print(f"Failed: {problems[-1]}", style="red")
                bar.advance(each.setup.key)
            else:
                bar.advance(each.setup.key, answer.fit_seconds + answer.score_seconds)
    return problems


def deliver(mirror: Mirror, console: Console) -> None:
    with console.status("Logging to MLflow"):
        if behind := mirror.close():
            console.print(behind, style="yellow")


def _cluster(address: str, stack: ExitStack, console: Console) -> Pool:
    from harness.workers.cluster import ClusterPool

    pool = stack.enter_context(ClusterPool(address))
    console.print(f"Connected to {address}; waiting until it has a worker.")
    pool.wait_for_a_worker()
    return pool


def publish_report(results: list[Result], store: Store, mirror: Mirror, console: Console) -> None:
    """Write it, unless the file already shows exactly these results."""
    audits, stamp = store.audits(), store.home / "report"
    shown = [(r.setup.title, r.setup.key, r.folds_expected, len(r.folds)) for r in results]

    def state() -> bytes:
        return short(shown, audits, REPORT.exists() and REPORT.read_bytes()).encode()

    if stamp.exists() and stamp.read_bytes() == state():
        return
    from harness.report.page import write_report

    with console.status("Writing the report"):
        write_report(results, REPORT, audits)
    mirror.attach(REPORT, [result.setup.key for result in results])
    stamp.write_bytes(state())
