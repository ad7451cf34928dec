"""Fitting one configuration on all its images, and saving it."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import yaml

from harness.analysis.summary import interval
from harness.commands.run import Means
from harness.core.errors import InputError
from harness.core.machine import environment
from harness.core.protocol import Protocol
from harness.core.records import Catalogue, Part, Result, Split
from harness.evaluation.fold import Job, Trial
from harness.planning.configuration import Configuration
from harness.planning.grid.request import Request
from harness.planning.planner import Planner
from harness.registry.plugin_file import PREFIX
from harness.registry.shipping import Shipped, file_of
from harness.store.models import Card, Validation, plugin_digest, save_card, save_state
from harness.store.results import Store
from harness.workers.task import Fault, Place

MLMODEL = {"flavors": {"python_function": {"loader_module": "harness.trained.pyfunc"}}}


def train(request: Request, means: Means, out: Path) -> Card | Fault:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} already exists. Give --out a new folder, or remove that one.")
    store = Store()
    with means.local_pool(store) as pool:
        subject = Planner(request, store, pool, means.timeout).one(_everything)
        out.parent.mkdir(parents=True, exist_ok=True)
        # Built aside and renamed, so that a model is whole or absent.
        with TemporaryDirectory(prefix=".partial-", dir=out.parent) as scratch:
            folder = Path(scratch, "model").absolute()
            folder.mkdir()
            card = _card(subject, store, folder)
            task = subject.task(subject.splits[0], means.timeout)
            task = replace(task, function=_fit, argument=(task.argument, card, folder))
            [(_, fault)] = pool.run([task])
            if fault:
                return fault
            np.save(folder / "seen.npy", subject.data.pixels.hashes)
            (folder / "MLmodel").write_text(yaml.safe_dump(MLMODEL))
            folder.replace(out)
    return card


def _everything(catalogue: Catalogue, protocol: Protocol, seed: int) -> list[Split]:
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
        channel=subject.data.origin.channel,
        bits=workload.bits,
        seed=setup.seed,
        patcher=_bundled(setup.patcher, patcher, folder, files) if patcher else None,
        method=_bundled(setup.method, subject.method, folder, files),
        image_size=catalogue.preview_shape if method.position_bound() else None,
        patch_size=(workload.height, workload.width) if method.kind == "model" else None,
        plugin_files=list(dict.fromkeys(files)),
        validation=_validation(subject, store.current()),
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
                files += [copy.as_posix()] * main
    params = dict(part.params)
    for key, value in shipped.params.items():
        if isinstance(value, Path) and value.is_file():
            params[key] = f"{part.name}-{key}{value.suffix}"
            shutil.copyfile(value, folder / params[key])
    return part.model_copy(update={"params": params, "code": plugin_digest(type(shipped.load()))})


def _validation(subject: Configuration, results: list[Result]) -> Validation | None:
    def what(setup: Any) -> list[Any]:
        parts = [(p.name, p.params, p.code) for p in (setup.patcher, setup.method)]
        return [setup.dataset_digest, setup.channel, setup.protocol.grouped, parts]

    same = [r for r in results if r.complete and what(r.setup) == what(subject.setup)]
    if not same:
        return None
    result = max(same, key=lambda each: len(each.folds))
    mean, low, high = interval(result)
    protocol, grouping = str(result.setup.protocol), result.setup.grouping
    return Validation(
        error=1 - mean, low=1 - high, high=1 - low, protocol=protocol, grouping=grouping
    )
