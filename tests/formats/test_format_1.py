"""What was stored in format 1 still opens, and still gives the answers that it gave then."""

import json
import shutil
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import harness
from support.runs import command, mlflow_runs, rows
from support.tracking import deliver

ARCHIVE = Path(__file__).with_name("format-1.zip")
with ZipFile(ARCHIVE) as archive:
    ANSWERS = json.loads(archive.read("answers.json"))


@pytest.fixture(autouse=True)
def unpacked(workdir):
    shutil.unpack_archive(ARCHIVE, workdir)


def test_results_open_in_every_view():
    found = {row["key"]: row for row in rows("results")}
    for row in ANSWERS["results"]:
        assert {key: found[row["key"]][key] for key in row} == pytest.approx(row)
    for (key, _, _), fold in harness.predictions().groupby(["key", "repeat", "fold"]):
        scores = fold.filter(like="score ").dropna(axis=1)
        truth = [[name == f"score {label}" for name in scores] for label in fold["label"]]
        found[key].setdefault("areas", []).append(roc_auc_score(truth, scores))
    for row in found.values():
        assert row["auroc"] == pytest.approx(np.mean(row["areas"])) and 0 < row["macro_f1"] <= 1
    assert command("report").code == command("compare").code == 0
    assert deliver() is None
    assert len(mlflow_runs()) == sum(1 + row["folds_done"] for row in ANSWERS["results"])


@pytest.mark.parametrize("model", ANSWERS["models"])
def test_a_model_gives_its_answers(model):
    found = {row["path"]: row for row in rows("predict", f"models/{model}", "images")}
    for row in ANSWERS["models"][model]:
        answer = found[row["path"]]
        assert (answer["verdict"], answer["label"]) == ("inconclusive", None)
        answer["label"] = answer["nearest"]
        assert {key: answer[key] for key in row} == pytest.approx(row, abs=1e-3)


def test_a_later_format_is_refused():
    Path(".harness/results/format").write_text("3")
    assert "Upgrade" in command("results").err
