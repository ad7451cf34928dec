"""Fitting one configuration on all its images, and saving it."""

import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import yaml

from harness.analysis.summary import interval
from harness.commands.resources import Resources
from harness.core.errors import InputError
from harness.core.machine import environment
from harness.core.records import Catalogue, Part, Result, Setup, Split
from harness.evaluation.fold import Job, Trial
from harness.planning.configuration import Configuration
from harness.planning.grid.request import Request
from harness.planning.planner import Planner
from harness.protocols import protocols
from harness.registry.plugin_file import PREFIX
from harness.registry.shipping import Shipped, file_of
from harness.store.models import Card, ErrorRate, plugin_digest, save_card, save_state
from harness.store.results import Store
from harness.workers.task import Fault, Place

MLMODEL = {"flavors": {"python_function": {"loader_module": "harness.trained.pyfunc"}}}
SCRATCH = ".partial-"


def train(request: Request, resources: Resources, out: Path) -> Card | Fault:
    # A link is followed, and an empty folder is filled rather than replaced: it may be a mount.
    target = out.resolve()
    if target.exists() and (
        not target.is_dir() or {*target.iterdir()} - {*target.glob(SCRATCH + "*")}
    ):
        raise InputError(f"{out} already exists. Give --out a new folder, or remove that one.")
    store = Store()
    with resources.local_pool(store) as pool, ExitStack() as cleanup:
        subject = Planner(request, store, pool, resources.timeout).one(_everything)
        if not target.exists():
            target.mkdir(parents=True)
            cleanup.callback(_remove_if_empty, target)
        folder = Path(cleanup.enter_context(TemporaryDirectory(prefix=SCRATCH, dir=target)))
        card = _card(subject, store, folder)
        task = subject.task(subject.splits[0], resources.timeout)
        task = replace(task, function=_fit, argument=(task.argument, card, folder))
        [(_, fault)] = pool.run([task])
        if fault:
            return fault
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


def _fit(argument: tuple[Job, Card, Path], place: Place) -> None:
    job, card, folder = argument
    trial = Trial(job, place)
    fitted = trial.fit()
    trial.score(fitted, trial.samples[:1])  # A model that gives NaN is not worth saving.
    state, facts = save_state(folder, trial.method.dump(fitted)), environment(job.workload.device)
    save_card(folder, card.model_copy(update={"state": state, "environment": facts}))


def _card(subject: Configuration, store: Store, folder: Path) -> Card:
    setup, catalogue, workload = subject.setup, subject.data.catalogue, subject.workload
    method, patcher = subject.method.load(), subject.patches.cut.patcher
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
        plugin_files=list(dict.fromkeys(files)),
        validation=_error_rate(subject, store.current()),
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
    return part.model_copy(update={"params": params, "code": plugin_digest(type(shipped.load()))})


def _error_rate(subject: Configuration, results: list[Result]) -> ErrorRate | None:
    """The error rate of a grouped cross-validation of this configuration on all these images."""

    def configuration(setup: Setup) -> list[Any]:
        parts = [(p.name, p.params, p.code) for p in (setup.patcher, setup.method)]
        return [setup.dataset_digest, setup.colour_digest, setup.channel, setup.core_code, parts]

    def counts(result: Result) -> bool:
        protocol = result.setup.protocol
        every_image = protocols()[protocol.kind].cross_validates and not protocol.balance
        return result.complete and protocol.grouped and every_image

    wanted = configuration(subject.setup)
    same = [
        result for result in results if counts(result) and configuration(result.setup) == wanted
    ]
    if not same:
        return None
    result = max(same, key=lambda each: len(each.folds))
    mean, low, high = interval(result)
    protocol, grouping = str(result.setup.protocol), result.setup.grouping
    return ErrorRate(
        error=1 - mean, low=1 - high, high=1 - low, protocol=protocol, grouping=grouping
    )
