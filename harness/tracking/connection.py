"""MLflow's public client, with the few calls that take more than a line."""

import logging
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag

from harness.tracking.database import prepared_address
from harness.tracking.layout import KEY, Point
from harness.tracking.settings import Tracking

RUNS_PER_PAGE = 200
SLOWEST_BYTES_PER_SECOND = 50_000

# MLflow's log lines quote the address with its credentials. Other threads still log.
for handler in logging.getLogger("mlflow").handlers:
    handler.addFilter(lambda record: record.threadName != "mlflow-mirror")


class Connection:
    def __init__(self, tracking: Tracking, heartbeat: Callable[[float], None]) -> None:
        self._client, self._heartbeat = MlflowClient(prepared_address(tracking)), heartbeat
        self._experiment_tags: dict[str, dict[str, str]] = {}

    @property
    def client(self) -> MlflowClient:
        self._heartbeat(0)
        return self._client

    def runs(self, experiment: str, key: str | None = None) -> list[Run]:
        """The active runs of one stored result, or of all, oldest first."""
        wanted = f"tags.`{KEY}` = '{key}'" if key else f"tags.`{KEY}` != ''"
        runs: list[Run] = []
        token = None
        while True:
            page = self.client.search_runs(
                [experiment],
                wanted,
                max_results=RUNS_PER_PAGE,
                order_by=["start_time ASC"],
                page_token=token,
            )
            runs += page
            if not (token := page.token):
                return runs

    def log(self, run: Run, points: Sequence[Point], params: Mapping[str, str]) -> None:
        metrics = [Metric(*point) for point in points]
        pairs = [Param(*pair) for pair in params.items()]
        self.client.log_batch(run.info.run_id, metrics, pairs, synchronous=True)

    def tag(self, run: Run, tags: Mapping[str, str]) -> None:
        pairs = [RunTag(*pair) for pair in tags.items()]
        self.client.log_batch(run.info.run_id, tags=pairs, synchronous=True)

    def experiment_tags(self, experiment: str) -> dict[str, str]:
        if experiment not in self._experiment_tags:
            self._experiment_tags[experiment] = self.client.get_experiment(experiment).tags
        return self._experiment_tags[experiment]

    def tag_experiment(self, experiment: str, name: str, value: str) -> None:
        if self.experiment_tags(experiment).get(name) != value:
            self.client.set_experiment_tag(experiment, name, value)
            self._experiment_tags[experiment][name] = value

    def upload(self, run: Run, files: Mapping[str, bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content)
            self._heartbeat(sum(map(len, files.values())) / SLOWEST_BYTES_PER_SECOND)
            self._client.log_artifacts(run.info.run_id, folder)
