"""Finding or creating an experiment, also after it was deleted or its folder was moved."""

import shutil
from pathlib import Path

from mlflow.entities import Experiment, Run

from harness.tracking.connection import Connection
from harness.tracking.layout import ATTACHED, KEY
from harness.tracking.settings import Tracking, local_folder
from harness.tracking.text import safe_key

BESIDE_DATABASE = "harness.artifacts_beside_database"


def open_experiment(
    connection: Connection, tracking: Tracking, name: str, new_ids: dict[str, str]
) -> str:
    """The id of the active experiment with this name. `new_ids` collects those of moved runs."""
    client, root, location = connection.client, tracking.mlruns, tracking.artifacts
    found = client.get_experiment_by_name(name)
    if found and found.lifecycle_stage != "active":
        # Restoring revives every run, the user's too, so it lasts only to free the name.
        client.restore_experiment(found.experiment_id)
        try:
            _free_name(connection, found)
        finally:
            client.delete_experiment(found.experiment_id)
        found = None
    if found is None:
        # Without it, MLflow opens an experiment on its page for language models.
        tags = {"mlflow.experimentKind": "custom_model_development"}
        if root and not location:
            location, tags[BESIDE_DATABASE] = (root / safe_key(name)).as_uri(), "true"
        return client.create_experiment(name, location, tags)
    if root and BESIDE_DATABASE in found.tags:
        folder = local_folder(found.artifact_location)
        if folder and folder.parent.resolve() != root.resolve():
            # MLflow's paths are absolute and fixed, so a copy would write into its original.
            moved = open_experiment(connection, tracking, f"{name} (moving)", new_ids)
            for run in connection.runs(found.experiment_id):
                _move_run(connection, run, moved, root / folder.name / run.info.run_id, new_ids)
            for tag in found.tags.items():
                connection.tag_experiment(moved, *tag)
            _free_name(connection, found)
            if not client.search_runs([found.experiment_id], max_results=1):
                client.delete_experiment(found.experiment_id)
            client.rename_experiment(moved, name)
            return moved
    return found.experiment_id


def _move_run(
    connection: Connection, old: Run, experiment: str, files: Path, new_ids: dict[str, str]
) -> None:
    """Its tags come last, so a run that is interrupted here is later replaced."""
    client, info = connection.client, old.info
    new = client.create_run(experiment, info.start_time, {KEY: old.data.tags[KEY]}, info.run_name)
    history = [p for name in old.data.metrics for p in client.get_metric_history(info.run_id, name)]
    connection.log(new, [(p.key, p.value, p.timestamp, p.step) for p in history], old.data.params)
    if (files / "artifacts").is_dir():
        client.log_artifacts(new.info.run_id, str(files / "artifacts"))
    client.set_terminated(new.info.run_id, info.status, info.end_time)
    new_ids[info.run_id] = new.info.run_id
    # The report is attached again, which makes it a hard link and not a copy.
    tags = {name: new_ids.get(tag, tag) for name, tag in old.data.tags.items() if name != ATTACHED}
    connection.tag(new, tags)
    client.delete_run(info.run_id)
    shutil.rmtree(files, ignore_errors=True)


def _free_name(connection: Connection, experiment: Experiment) -> None:
    number = experiment.experiment_id
    connection.client.rename_experiment(number, f"{experiment.name} (earlier, {number})")
