"""Delivering to MLflow, and reading back what it holds through its own client."""

import csv
import io
from dataclasses import replace
from pathlib import Path

from harness.core.records import Failure
from harness.store.results import Store
from harness.tracking.mirror import Mirror
from harness.tracking.settings import load_tracking


def deliver(report=None, results=(), **options):
    with Mirror(Store(), load_tracking(), **options) as mirror:
        if report:
            mirror.attach(report, [result.setup.key for result in results])
        return mirror.close()


def client(address=None):
    from mlflow import MlflowClient

    return MlflowClient(address or f"sqlite:///{Path('mlflow.db').absolute()}")


def runs(experiment="harness", address=None):
    mlflow = client(address)
    number = mlflow.get_experiment_by_name(experiment).experiment_id
    return sorted(mlflow.search_runs([number], max_results=5000), key=lambda r: r.info.run_name)


def folds(address=None):
    return runs("harness-folds", address)


def files(run):
    from mlflow.utils.file_utils import local_file_uri_to_path

    folder = Path(local_file_uri_to_path(run.info.artifact_uri))
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def table(run, name):
    return list(csv.DictReader(io.StringIO(files(run)[name].decode())))


def cut(result, done, failed=0):
    """The result with only its first folds, and the next ones failed."""
    failures = [
        Failure(f.repeat, f.fold, "ValueError: diverged", "Traceback ...", f.finished)
        for f in result.folds[done : done + failed]
    ]
    return replace(result, folds=result.folds[:done], failures=tuple(failures))


def assert_mirrored(*results, address=None):
    """Each configuration and each fold is there once, finished and linked."""
    mains = runs(address=address)
    assert sorted(r.data.tags["harness.key"] for r in mains) == sorted(r.setup.key for r in results)
    assert {r.info.status for r in mains} == {"FINISHED"}
    ids = {r.data.tags["harness.key"]: r.info.run_id for r in mains}
    held = [
        (r.data.tags["configuration_run"], r.data.params["split"], r.info.status)
        for r in folds(address)
    ]
    wanted = [(ids[r.setup.key], f.split, "FINISHED") for r in results for f in r.folds]
    assert sorted(held) == sorted(wanted)
