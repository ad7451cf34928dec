"""`train`: fit one configuration on all its images, validate it, and save it."""

import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import yaml
from rich.console import Console

from harness.commands.casework.validating import (
    NO_RATIOS,
    ValidationPlan,
    audit_of,
    calibrate,
    plan_validation,
)
from harness.commands.publishing import deliver
from harness.commands.resources import Resources
from harness.commands.training import FoldRunner
from harness.core.errors import InputError, bullets
from harness.core.machine import environment
from harness.core.method import Method
from harness.core.records import Catalogue, Part, Split
from harness.core.text import counted, duration
from harness.evaluation.embedding import fit_space
from harness.evaluation.fold import Job, Trial
from harness.evaluation.tuning import Tuned
from harness.planning.configuration import Configuration
from harness.planning.estimates import slowness
from harness.planning.grid.request import Request
from harness.planning.planner import Planner
from harness.planning.schedule import Schedule
from harness.planning.summary import START_SECONDS, closing_seconds
from harness.registry.plugin_file import PREFIX
from harness.registry.shipping import Shipped, file_of
from harness.store import models
from harness.store.models import Card
from harness.store.results import Store
from harness.store.validation import Validation
from harness.tracking.mirror import Mirror
from harness.tracking.settings import load_tracking
from harness.workers.local import LocalPool
from harness.workers.task import Fault, Place

MLMODEL = {"flavors": {"python_function": {"loader_module": "harness.trained.pyfunc"}}}
SCRATCH = ".partial-"


class TrainingFailed(Exception):
    """The fit or a fold of its validation failed, and no model was saved."""


def train(
    request: Request, resources: Resources, out: Path, console: Console, *, dry_run: bool = False
) -> Card | None:
    """Returns None after a dry run."""
    # A link is followed, and an empty folder is filled rather than replaced: it may be a mount.
    target = out.resolve()
    if target.exists() and (
        not target.is_dir() or {*target.iterdir()} - {*target.glob(SCRATCH + "*")}
    ):
        raise InputError(f"{out} already exists. Give --out a new folder, or remove that one.")
    store, timeout = Store(), resources.timeout
    with resources.local_pool(store) as pool, ExitStack() as cleanup:
        with console.status("Reading the images"):
            fitting = replace(request, repeats=request.repeats or None)
            subject = Planner(fitting, store, pool, timeout).one(_everything)

        def planned() -> ValidationPlan:
            plan = plan_validation(subject, request, store, pool, timeout)
            console.print(_cost(subject, plan, store, pool))
            return plan

        # Only once it is fitted does a method say whether its own threshold applies.
        plan, method = None, subject.method.load()
        plugin = method.untuned if isinstance(method, Tuned) else type(method)
        if plugin.own_threshold is Method.own_threshold:
            plan = planned()
        else:
            console.print(_cost(subject, ValidationPlan(), store, pool))
        if dry_run:
            return None
        if not target.exists():
            target.mkdir(parents=True)
            cleanup.callback(_remove_if_empty, target)
        folder = Path(cleanup.enter_context(TemporaryDirectory(prefix=SCRATCH, dir=target)))
        with console.status("Training"):
            card = _fitted(subject, pool, folder, timeout)
        if not card.validation.own_test:
            plan = plan or planned()
            _run_folds(plan, store, pool, console, timeout)
            with console.status("Calibrating"):
                card.validation = calibrate(plan, store, folder)
        card.validation.audit = audit_of(subject.setup, store.current())
        models.save_card(folder, card)
        np.save(folder / "seen.npy", subject.data.pixels.hashes)
        (folder / "MLmodel").write_text(yaml.safe_dump(MLMODEL))
        # Without model.json a folder is no model, so it goes last.
        for path in sorted(folder.iterdir(), key=lambda path: path.name == "model.json"):
            path.replace(target / path.name)
    return card


def _remove_if_empty(folder: Path) -> None:
    if not any(folder.iterdir()):
        folder.rmdir()


def _everything(catalogue: Catalogue, seed: int) -> list[Split]:
    images = np.arange(len(catalogue.labels))
    return [Split(0, 0, images, images[:0], images[:0])]


def _cost(subject: Configuration, plan: ValidationPlan, store: Store, pool: LocalPool) -> str:
    catalogue, schedule = subject.data.catalogue, Schedule(plan.configurations, store, pool)
    estimates = schedule.estimates
    estimates.time_networks(schedule.remaining())
    seconds = slowness() * START_SECONDS + estimates.fold(subject)
    if schedule.unfinished.total():
        seconds += estimates.run(schedule.remaining()) + closing_seconds(len(plan.configurations))
    else:
        seconds += slowness() * subject.cost.once_seconds
    lines = [
        f"{subject.setup.title}: one fit on all {counted(len(catalogue.names), 'image')} in "
        f"{counted(len(catalogue.group_names), 'group')} ({subject.setup.grouping})."
    ]
    for each, left in schedule.remaining():
        done = len(each.splits) - left
        lines.append(f"Validation by {each.setup.protocol}: {done} already done, {left} to run.")
    if left_out := subject.data.listing.left_out:
        lines.append(f"Left out (not an image, or in no class):{bullets(left_out, most=20)}")
    return "\n".join([*lines, f"Roughly {duration(seconds)} with {pool}."])


def _run_folds(
    plan: ValidationPlan, store: Store, pool: LocalPool, console: Console, timeout: float | None
) -> None:
    schedule = Schedule(plan.configurations, store, pool)
    if not schedule.unfinished.total():
        return
    with Mirror(store, load_tracking()) as mirror:
        runner = FoldRunner(schedule, pool, store, mirror, console, timeout)
        problems = runner.run(lower_repeats=False)
        deliver(mirror, console)
    if problems:
        raise TrainingFailed(f"A fold of the validation failed: {problems[0]}")


def _fitted(subject: Configuration, pool: LocalPool, folder: Path, timeout: float | None) -> Card:
    """Fit in a worker, which saves the arrays. The card still lacks the validation."""
    task = subject.task(subject.splits[0], timeout)
    task = replace(task, function=_fit, argument=(task.argument, _card(subject, folder), folder))
    [(_, answer)] = pool.run([task])
    if isinstance(answer, Fault):
        raise TrainingFailed(f"{answer.details}The fit failed: {answer.error}")
    return answer


def _fit(argument: tuple[Job, Card, Path], place: Place) -> Card:
    job, card, folder = argument
    trial = Trial(job, place)
    method, fitted = trial.method, trial.fit()
    trial.score(fitted, trial.samples[:1])  # A model that gives NaN is not worth saving.
    if method.own_threshold(fitted, trial.samples[trial.rows(job.split.train[:1])]) is None:
        space = fit_space(method, fitted, trial.train, trial.context)
        models.save_arrays(folder, models.SPACE, space.arrays())
    else:
        cause = f"{method.name} tests an image against an enrolled device. Use `harness predict`."
        card.validation = Validation(own_test=True, why_no_matching=f"{NO_RATIOS}: {cause}")
    card.state = models.save_state(folder, method.dump(fitted))
    card.environment = environment(job.workload.device)
    return card


def _card(subject: Configuration, folder: Path) -> Card:
    setup, catalogue, workload = subject.setup, subject.data.catalogue, subject.workload
    method, patcher = subject.method.load(), subject.patches.cut.patcher
    components = [method, patcher.load()] if patcher else [method]
    layouts = subject.patches.layouts
    counts = layouts.counts * (layouts.slots // workload.slots)
    files: list[str] = []
    return Card(
        dataset=setup.dataset.label,
        dataset_digest=catalogue.digest,
        simulated=setup.simulated,
        classes=list(catalogue.classes),
        ordered=catalogue.ordered,
        channel=setup.channel,
        bits=workload.bits,
        seed=setup.seed,
        patcher=_bundled(setup.patcher, patcher, folder, files) if patcher else None,
        method=_bundled(setup.method, subject.method, folder, files),
        image_size=catalogue.preview_shape if method.position_bound() else None,
        patch_size=(workload.height, workload.width) if method.kind == "model" else None,
        samples=(int(np.quantile(counts, 0.05)), int(counts.max())),
        plugin_files=list(dict.fromkeys(files)),
        plugin_code=[models.plugin_code_digest(type(each)) for each in components],
    )


def _bundled(part: Part, shipped: Shipped[Any], folder: Path, files: list[str]) -> Part:
    """Copy in what the component needs: its plugin's files, and files among its parameters."""
    if any(source.module.startswith(PREFIX) for source in shipped.code.sources):
        for source in shipped.code.sources:
            main = source.module.startswith(PREFIX)
            copy = Path("code", Path(source.path).name if main else file_of(source))
            if not source.module.startswith("harness_plugins"):
                (folder / copy).parent.mkdir(parents=True, exist_ok=True)
                (folder / copy).write_bytes(source.text)
                if main:
                    files.append(copy.as_posix())
    params = dict(part.params)
    for key, value in shipped.params.items():
        if isinstance(value, Path) and value.exists():
            params[key] = f"{part.name}-{key}{value.suffix}"
            if value.is_dir():
                shutil.copytree(
                    value, folder / params[key], ignore=shutil.ignore_patterns(SCRATCH + "*")
                )
            else:
                shutil.copyfile(value, folder / params[key])
    code = models.plugin_digest(type(shipped.load()))
    return part.model_copy(update={"params": params, "code": code})
