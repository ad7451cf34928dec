"""Any tracking store, through MLflow's own client."""

import logging
import shutil
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag
from mlflow.entities import Run as Entity

from harness.tracking.entries import KEY, NAME, Beat, Files, Point, Run

PAGE = 200
CONNECT_SECONDS = 45
"""Connecting to a new database creates its tables. A server is not contacted yet."""
SLOWEST_BYTES_A_SECOND = 50_000


class ClientBackend:
    """See `Backend`. No write is atomic here, so the order of the calls matters."""

    links = False

    def __init__(self, address: str, beat: Beat, patience: float) -> None:
        _silence_this_thread()
        beat(CONNECT_SECONDS)
        self._mlflow, self._beat, self._patience = MlflowClient(address), beat, patience

    @property
    def _client(self) -> MlflowClient:
        self._beat(self._patience)
        return self._mlflow

    def experiment(self, name: str, location: str | None, tags: Mapping[str, str]) -> str:
        found = self._client.get_experiment_by_name(name)
        if found is None:
            return self._client.create_experiment(name, location, dict(tags))
        if found.lifecycle_stage != "active":
            self._client.restore_experiment(found.experiment_id)
        for key in tags.keys() - found.tags.keys():
            self._client.set_experiment_tag(found.experiment_id, key, tags[key])
        return found.experiment_id

    def runs(self, experiment: str, key: str | None = None) -> list[Run]:
        wanted = f"tags.`{KEY}` = '{key}'" if key else f"tags.`{KEY}` != ''"
        runs, token = [], None
        while True:
            page = self._client.search_runs(
                [experiment],
                wanted,
                max_results=PAGE,
                order_by=["start_time ASC"],
                page_token=token,
            )
            runs += [_run(entity) for entity in page]
            if not (token := page.token):
                return runs

    def transaction(self) -> AbstractContextManager[object]:
        return nullcontext()

    def create(self, experiment: str, start: int, tags: Mapping[str, str]) -> Run:
        return _run(self._client.create_run(experiment, start, dict(tags), tags[NAME]))

    def log(self, run: Run, params: Mapping[str, str], points: Sequence[Point]) -> None:
        metrics = [Metric(*point) for point in points]
        pairs = [Param(*pair) for pair in params.items()]
        self._client.log_batch(run.id, metrics, pairs, synchronous=True)

    def tag(self, run: Run, tags: Mapping[str, str]) -> None:
        pairs = [RunTag(*pair) for pair in tags.items()]
        self._client.log_batch(run.id, tags=pairs, synchronous=True)

    def upload(self, run: Run, files: Files) -> None:
        for name, content in files.items():
            with tempfile.TemporaryDirectory() as folder:
                parent, _, leaf = name.rpartition("/")
                path = Path(folder, leaf)
                if isinstance(content, Path):
                    shutil.copyfile(content, path)
                else:
                    path.write_bytes(content)
                self._beat(self._patience + path.stat().st_size / SLOWEST_BYTES_A_SECOND)
                self._mlflow.log_artifact(run.id, str(path), parent or None)

    def finish(self, run: Run, status: str, end: int) -> None:
        self._client.set_terminated(run.id, status, end)

    def delete(self, run: Run) -> None:
        self._client.delete_run(run.id)

    def close(self) -> None:
        """MLflow owns the connections."""


def _run(entity: Entity) -> Run:
    return Run(entity.info.run_id, entity.info.status, entity.data.tags, entity.info.artifact_uri)


_silenced = threading.local()


def _audible(record: logging.LogRecord) -> bool:
    return not getattr(_silenced, "on", False)


def _silence_this_thread() -> None:
    """MLflow's log lines quote the address. Other threads' own use of MLflow still logs."""
    _silenced.on = True
    for handler in logging.getLogger("mlflow").handlers:
        handler.addFilter(_audible)
