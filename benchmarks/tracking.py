"""Delivering simulated results to MLflow, beside plain use of MLflow's client."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.rows import Row, timed
from harness.core.method import Log
from harness.core.records import Catalogue, Fold, Part, Setup
from harness.protocols.k_fold import KFold
from harness.store.results import Store
from harness.tracking.mirror import Mirror
from harness.tracking.settings import QUIET, Tracking, local_folder

IMAGES, EPOCHS = 200, 30
Content = tuple[str, str, dict[str, str], dict[str, str], list[Any], dict[str, bytes]]
"""A run's name, status, parameters, tags, metric points and files."""


def rows() -> Iterator[Row]:
    os.environ.update(QUIET)
    from mlflow import MlflowClient

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        address, numbers = f"sqlite:///{Path(folder, 'mlflow.db')}", count()

        def deliver(store: Store, name: str | None = None) -> str:
            name = name or f"ours-{next(numbers)}"
            with Mirror(store, Tracking(tracking_uri=address, experiment=name)) as mirror:
                if behind := mirror.close():
                    raise RuntimeError(behind)
            return name

        small = _simulate(Path("small"), configurations=2)
        deliver(small)
        client = MlflowClient(address)
        ours, name = timed(partial(deliver, small))
        content = _read(client, [name, f"{name}-folds"])
        work = "Deliver 2 configurations x 25 folds, one with learning curves, to SQLite"
        plain, _ = timed(partial(_replay, client, "plain", content), rounds=1)
        agrees = len(content) == 52 and _read(client, ["plain"]) == content
        yield Row(work, "MlflowClient, call by call", plain, ours, 5, agrees)

        grid = _simulate(Path("grid"), configurations=20)
        deliver(grid, "grid")
        before = Path("mlflow.db").read_bytes()
        ours, _ = timed(partial(deliver, grid, "grid"))
        plain, missing = timed(partial(_missing, client, grid, "grid-folds"))
        agrees = not missing and Path("mlflow.db").read_bytes() == before
        work = "Find that MLflow already has 20 configurations x 25 folds"
        yield Row(work, "search_runs, with MLflow already imported", plain, ours, 1, agrees)


def _replay(client: Any, name: str, content: list[Content]) -> None:
    """Log ready-made content: this side is not charged for computing it."""
    experiment = client.create_experiment(name)
    for title, status, params, tags, points, files in content:
        run = client.create_run(experiment, run_name=title).info.run_id
        for pair in tags.items():
            client.set_tag(run, *pair)
        for pair in params.items():
            client.log_param(run, *pair)
        for point in points:
            client.log_metric(run, *point)
        with tempfile.TemporaryDirectory() as folder:
            for file, data in files.items():
                Path(folder, file).write_bytes(data)
            client.log_artifacts(run, folder)
        client.set_terminated(run, status)


def _runs(client: Any, names: list[str]) -> list[Any]:
    experiments = [client.get_experiment_by_name(name).experiment_id for name in names]
    return client.search_runs(experiments, max_results=50_000)


def _read(client: Any, names: list[str]) -> list[Content]:
    content = []
    for run in sorted(_runs(client, names), key=lambda run: run.info.run_name):
        points = sorted(
            (key, point.value, point.timestamp, point.step)
            for key in run.data.metrics
            for point in client.get_metric_history(run.info.run_id, key)
        )
        folder = local_folder(run.info.artifact_uri)
        assert folder
        files = {path.name: path.read_bytes() for path in folder.iterdir()}
        info, data = run.info, run.data
        content.append((info.run_name, info.status, data.params, data.tags, points, files))
    return content


def _missing(client: Any, store: Store, name: str) -> set[tuple[str, str]]:
    held = {(r.data.tags["harness.key"], r.data.params["split"]) for r in _runs(client, [name])}
    return {(r.setup.key, fold.split) for r in store.current() for fold in r.folds} - held


def _simulate(home: Path, configurations: int) -> Store:
    store, rng, each = Store(home), np.random.default_rng(0), np.arange(IMAGES)
    catalogue = Catalogue(
        digest="simulated",
        names=np.array([f"{i}.png" for i in each]),
        labels=each % 4,
        groups=each // 4,
        classes=tuple("abcd"),
        group_names=tuple(map(str, range(IMAGES // 4))),
        ordered=False,
        preview=np.zeros((1, 1), np.uint8),
        preview_shape=(1, 1),
    )
    for number in range(configurations):
        key, part = f"{number:024x}", Part(label=f"simulated-{number}", name="simulated")
        setup = Setup(
            key=key, identity=key, dataset=part, patcher=part, method=part, family="baseline",
            dataset_digest=catalogue.digest, simulated=True, grouping="simulated", channel="grey",
            protocol=KFold().record(), seed=0, device="cpu", precision="full",
            command="", created=0,
        )  # fmt: skip
        store.begin((setup, catalogue))
        curves = ["loss", "accuracy", "val_loss", "val_accuracy"] if number % 2 else []
        for repeat, fold in np.ndindex(5, 5):
            tested = each[catalogue.groups % 5 == fold]
            outcome = Fold(
                repeat=repeat + 1, fold=fold + 1, split=f"{repeat}-{fold}", tested=tested,
                scores=rng.random((len(tested), 4)), sample_accuracy=0.25, train_images=160,
                train_samples=160, test_samples=40, fit_seconds=1, score_seconds=1, finished=1e9,
                log=Log({name: rng.random(EPOCHS).tolist() for name in curves}),
                environment={"python": "3", "cpu": "simulated"},
            )  # fmt: skip
            store.put(key, outcome)
    return store
