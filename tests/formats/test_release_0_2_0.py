"""A folder that release 0.2.0 wrote, with its MLflow store and an age-cnn model, opens whole."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import mlflow.db
import pytest

from support.runs import mlflow_runs, rows
from support.tracking import client, deliver, files, folds, runs

ARCHIVE = Path(__file__).with_name("release-0.2.0.zip")
WRITTEN_IN = "file:///study"


@pytest.fixture
def answers(workdir):
    shutil.unpack_archive(ARCHIVE, workdir)
    # Nothing happens unless the installed MLflow is newer than the archive's.
    mlflow.db.commands(["upgrade", f"sqlite:///{workdir}/mlflow.db"], standalone_mode=False)
    return json.loads(Path("answers.json").read_text())


def as_if_written_here():
    with closing(sqlite3.connect("mlflow.db")) as database, database:
        for table, column in ("experiments", "artifact_location"), ("runs", "artifact_uri"):
            update = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
            database.execute(update, [WRITTEN_IN, Path.cwd().as_uri()])


@pytest.mark.parametrize("moved", [False, True])
def test_every_run_is_kept_once_with_its_files(answers, moved):
    if not moved:
        as_if_written_here()
    listed, before = mlflow_runs(), runs() + folds()
    names = [{path.name for path in Path("mlruns").glob(f"*/{r.info.run_id}/*/*")} for r in before]
    report = Path("harness-report.html").read_bytes()
    assert len(before) == sum(1 + row["folds_done"] for row in answers["results"])

    assert deliver() is None
    assert mlflow_runs() == listed
    for old, new, old_names in zip(before, runs() + folds(), names, strict=True):
        assert moved or new.info.run_id == old.info.run_id
        assert new.data.params == old.data.params
        assert new.data.metrics.keys() >= old.data.metrics.keys()
        assert new.data.tags["harness.layout"] == "2"
        assert "predictions.csv" in old_names
        assert old_names <= {file.path for file in client().list_artifacts(new.info.run_id)}
    mains = {run.data.tags["harness.key"]: run for run in runs()}
    for row in answers["results"]:
        assert mains[row["key"]].data.metrics["accuracy"] == pytest.approx(row["accuracy"])
        assert files(mains[row["key"]])["harness-report.html"] == report
    assert {run.data.tags["configuration_run"] for run in folds()} == {
        run.info.run_id for run in runs()
    }
    assert ["audit" in run.data.tags for run in runs()] == [False, False, True]
    assert len(client().get_metric_history(folds()[0].info.run_id, "epoch_loss")) == 3


def test_age_cnn_gives_its_answers(answers):
    found = {row["path"]: row for row in rows("predict", "models/age-cnn", "images")}
    for row in answers["age-cnn"]:
        answer = found[row["path"]] | {"label": found[row["path"]]["nearest"]}
        assert {key: answer[key] for key in row} == pytest.approx(row, abs=1e-3)
