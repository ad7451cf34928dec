"""What MLflow holds after a delivery."""

import html
import io
import json
import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import balanced_accuracy_score, confusion_matrix

from harness.analysis.summary import summarise
from harness.core.method import Log
from harness.store.results import Store
from harness.tracking.mirror import Mirror
from harness.tracking.reports import REPORT
from harness.tracking.settings import load_tracking
from support.results import make_catalogue, make_result, put_result
from support.runs import command, mlflow_runs
from support.tracking import assert_mirrored, client, cut, deliver, files, folds, runs, table

LOG = Log(
    curves={"loss": [0.9, 0.5, 0.2], "accuracy": [0.1, 0.2, 0.3], "odd (%)": [math.inf, math.nan]},
    notes={"C": 10.0, "kernel": "rbf"},
    tables={"defects": {"row": [3, 4], "column": [5, 6]}},
    tallies={"selected_features": ["contrast", "energy"]},
)


@pytest.fixture
def store(workdir):
    return Store()


def stored(store, *args, **options):
    result = make_result(*args, **{"repeats": 1} | options)
    put_result(store, result)
    return result


def test_a_configuration_and_its_folds(store):
    Path("mlflow.yaml").write_text("tags: {case: '17'}\nartifact_location: kept here")
    result = stored(store, "net:depth=3", 0.8, log=LOG)
    assert deliver() is None
    assert_mirrored(result)
    (main,), first, labels = runs(), folds()[0], result.catalogue.labels
    pairs = [(labels[f.tested], f.scores.argmax(axis=1)) for f in result.folds]
    metrics = main.data.metrics
    assert metrics["balanced_accuracy"] == pytest.approx(
        np.mean([balanced_accuracy_score(*pair) for pair in pairs])
    )
    assert (
        metrics["balanced_accuracy_low"] < metrics["accuracy"] < metrics["balanced_accuracy_high"]
    )
    assert main.data.params.items() >= {
        ("dataset_digest", result.catalogue.digest),
        ("method.depth", "3"),
        ("protocol", "5-fold"),
        ("simulated", "true"),
    }
    assert main.data.tags.items() >= {("case", "17"), ("env.cpu", "simulated"), ("folds", "5/5")}
    assert first.info.experiment_id in main.data.tags["mlflow.note.content"]
    assert main.info.run_id in first.data.tags["mlflow.note.content"]
    assert any(Path("kept here").iterdir())

    counts = [[int(n) for n in list(row.values())[1:]] for row in table(main, "confusion.csv")]
    assert counts == sum(confusion_matrix(*pair) for pair in pairs).tolist()
    rows = table(main, "predictions.csv")
    assert sorted(row["path"] for row in rows) == sorted(result.catalogue.names)
    assert all(row["path"].startswith(row["label"]) for row in rows)
    assert all(float(row[f"score {row['predicted']}"]) == 1 for row in rows)
    wrong = {row["path"] for row in rows if row["predicted"] != row["label"]}
    assert sorted(row["path"] for row in table(main, "mistakes.csv")) == sorted(wrong)
    recalls = [float(row["recall"]) for row in table(main, "classes.csv")]
    assert recalls == pytest.approx(np.diagonal(counts) / np.sum(counts, axis=1))
    assert [float(row["loss"]) for row in table(main, "curves.csv")] == pytest.approx(
        [0.9, 0.5, 0.2]
    )
    assert table(main, "tallies/selected_features.csv")[0]["folds"] == "5"
    assert len(table(main, "tables/defects.csv")) == 10
    for name in "confusion.png", "classes.png", "curves.png":
        assert np.asarray(Image.open(io.BytesIO(files(main)[name]))).std() > 0

    assert first.data.metrics["accuracy"] == np.mean(pairs[0][0] == pairs[0][1])
    history = client().get_metric_history(first.info.run_id, "epoch_accuracy")
    assert [(point.step, point.value) for point in history] == [(1, 0.1), (2, 0.2), (3, 0.3)]
    assert first.data.params["note.kernel"] == "rbf"
    assert table(first, "predictions.csv") == rows[: len(pairs[0][0])]


@pytest.mark.parametrize(
    ("classes", "last"),
    [("ab", ("macro_f1", "auroc")), ("abc", ("period_error", "pair_order"))],
)
def test_a_run_has_seven_metrics_and_every_figure_as_a_tag(store, classes, last):
    result = stored(store, "a", 0.8, catalogue=make_catalogue(tuple(classes), ordered=True))
    deliver()
    (main,), row = runs(), summarise(result)
    deciding = [f"balanced_accuracy{end}" for end in ("", "_low", "_high")]
    names = [*deciding, "accuracy", "sample_accuracy", *last]
    assert main.data.metrics == {name: row[name] for name in names}
    for name in *names, "accuracy_std", "fit_seconds", "period_error", "auroc", "folds_expected":
        assert float(main.data.tags[name]) == pytest.approx(row[name], abs=5e-5)
    assert [each.dataset.name for each in main.inputs.dataset_inputs] == ["toy"]


def test_the_report_command_replaces_the_runs_report(store):
    Path("old.html").write_text("old")
    deliver(Path("old.html"), [stored(store, method, 0.8) for method in "ab"])
    assert command("report", "--out", "new.html").code == 0
    assert [files(run)[REPORT] for run in runs()] == [Path("new.html").read_bytes()] * 2


def test_a_second_run_writes_nothing(store):
    results = [make_result("a", 0.8, repeats=1), cut(make_result("b", 0.7), 2, failed=1)]
    Path("report.html").write_text("<p>ranking")

    def run():
        with Mirror(store, load_tracking(), recheck=True) as mirror:
            for result in results:
                put_result(store, result)
                mirror.update(result.setup.key)
            mirror.attach(Path("report.html"), [r.setup.key for r in results])
        assert mirror.close() is None
        return {p: p.stat().st_mtime_ns for p in [Path("mlflow.db"), *Path("mlruns").rglob("*")]}

    assert run() == run()


def test_incomplete_failed_and_extended_results_stay_one_run(store):
    result = make_result("a", 0.8, repeats=2)
    put_result(store, cut(result.first(1), 2))
    deliver()
    (first,) = runs()
    assert (first.info.status, first.data.tags["complete"]) == ("KILLED", "false")
    assert first.data.tags["status"] == "incomplete"
    assert first.info.run_name.startswith("[2/5]")

    put_result(store, cut(result.first(1), 4, failed=1))
    deliver()
    failed = folds()[-1]
    assert runs()[0].info.status == failed.info.status == "FAILED"
    assert failed.data.tags["error"] == "ValueError: diverged"
    assert b"Traceback" in files(failed)["error.txt"]

    for grown in result.first(1), result:
        put_result(store, grown)
        assert deliver() is None
        assert_mirrored(grown)
        (main,) = runs()
        assert (main.info.run_id, main.info.run_name) == (first.info.run_id, "a | tiles | toy")
        assert (
            int(main.data.tags["folds_done"]) == len(grown.folds) == len(table(main, "folds.csv"))
        )


def test_a_result_that_was_stopped_early_says_so(store):
    put_result(store, result := cut(make_result("a", 0.8, repeats=1), 2))
    deliver()
    store.mark_stopped(result.setup.key, True)
    deliver()
    assert (runs()[0].info.status, runs()[0].data.tags["status"]) == ("FINISHED", "stopped early")


def test_superseding_is_undone_and_outlives_the_stored_result(store):
    def current():
        kept = [r for r in runs() + folds() if r.data.tags["superseded"] == "false"]
        return [r.data.tags["harness.key"] for r in kept]

    old, new = stored(store, "a", 0.8, code="1"), stored(store, "a", 0.9, code="2")
    deliver()
    assert current() == [new.setup.key] * 6
    store.begin((old.setup, old.catalogue))
    deliver()
    assert current() == [old.setup.key] * 6
    shutil.rmtree(".harness")
    newest = stored(Store(), "a", 0.9, code="3")
    deliver()
    assert current() == [newest.setup.key] * 6
    assert_mirrored(old, new, newest)


def test_deleted_runs_and_experiments_come_back(store):
    result = stored(store, "a", 0.8)
    deliver()
    mlflow = client()
    theirs = mlflow.create_run(runs()[0].info.experiment_id).info.run_id
    assert deliver() is None
    assert mlflow.get_run(theirs).info.lifecycle_stage == "active"
    mlflow.delete_run(theirs)
    for run in runs() + folds()[:2]:
        mlflow.delete_run(run.info.run_id)
    assert deliver() is None
    assert_mirrored(result)
    for experiment in {run.info.experiment_id for run in runs() + folds()}:
        mlflow.delete_experiment(experiment)
        assert deliver() is None
        assert_mirrored(result)
    assert mlflow.get_run(theirs).info.lifecycle_stage == "deleted"
    assert len(mlflow_runs()) == 6


def test_a_lost_fold_leaves_no_stale_figure(store):
    result = stored(store, "a", 0.8)
    deliver()
    for path in sorted((store.root / result.setup.key).glob("*.npz"))[1:]:
        path.unlink()
    deliver()
    (main,), (fold,) = runs(), folds()
    assert main.data.metrics["accuracy"] == fold.data.metrics["accuracy"]
    assert "accuracy_std" not in main.data.tags


def test_a_damaged_result_does_not_hold_up_the_others(store):
    results = sorted((stored(store, m, 0.8) for m in "ab"), key=lambda r: r.setup.key)
    (store.root / results[0].setup.key / "setup.json").write_text("{")
    assert "damaged" in deliver()
    assert_mirrored(results[1])


def test_users_text_breaks_nothing(store):
    odd = "a'b`c\" [x](y) <b>*é*</b>/../\n"
    log = Log({odd: [1.0]}, {odd: odd * 999}, {odd: {odd: [odd]}}, {odd: [odd]})
    catalogue = make_catalogue((odd, "=1+1", "true"))
    result = stored(store, odd * 40, 0.8, catalogue=catalogue, log=log)
    assert deliver() is None
    assert_mirrored(result)
    (main,) = runs()
    note = main.data.tags["mlflow.note.content"]
    assert "<b>" not in note and "[x](y)" not in note and odd in html.unescape(note)
    assert len(table(main, "confusion.csv")) == 3
    assert len(files(main)) == len({Path(name).parts[-2:] for name in files(main)}) == 12


def test_every_run_has_the_latest_report_which_is_on_disk_once(store):
    results = [stored(store, method, 0.8) for method in "abc"]
    report = Path("report.html")
    for text, shown in ("first", results), ("second", results), ("third", results[1:]):
        report.write_text(text)
        assert deliver(report, shown) is None
    assert [files(run)[REPORT] for run in runs()] == [b"second", b"third", b"third"]
    assert len({path.stat().st_ino for path in Path("mlruns").rglob(REPORT)}) == 2
    assert all("report" in run.data.tags["mlflow.note.content"] for run in runs())
    assert len(list(Path(".harness/tracking/files").iterdir())) == 2


def test_a_remote_artifact_store_gets_a_shared_report_once(store, monkeypatch):
    monkeypatch.setattr("harness.tracking.delivery.local_folder", lambda address: None)
    results = [stored(store, method, 0.8) for method in "ab"]
    Path("report.html").write_text("ranking")
    assert deliver(Path("report.html"), results) is None
    keeper, other = sorted(runs(), key=lambda run: run.data.tags["harness.key"])
    (shared,) = [name for name, content in files(keeper).items() if content == b"ranking"]
    assert b"ranking" not in files(other).values()
    assert shared in files(other)[REPORT].decode()
    assert keeper.data.tags["harness.key"] in other.data.tags["mlflow.note.content"]


def test_an_audit_survives_its_run(store):
    result = stored(store, "a", 0.8)
    rows = [
        {"check": "overall", "subject": "method", "passed": False, "detail": "reads the scene"},
        {"check": "brightness", "subject": "data", "passed": False, "detail": "a shortcut"},
        {"check": "shuffled", "passed": None, "detail": "too few groups"},
    ]
    deliver()
    store.put_audit(result.setup.key, rows)
    deliver()
    assert runs()[0].data.tags["audit"] == "failed"
    client().delete_run(runs()[0].info.run_id)
    deliver()
    (main,) = runs()
    verdicts = [main.data.tags[t] for t in ("audit", "audit.brightness", "audit.shuffled")]
    assert verdicts == ["failed", "found", "inconclusive"]
    assert json.loads(files(main)["audit.json"]) == rows


def test_a_tie_names_no_class(store):
    result = make_result("a", 0.8, repeats=1)
    tied = [replace(fold, scores=np.ones_like(fold.scores)) for fold in result.folds]
    put_result(store, replace(result, folds=tuple(tied)))
    deliver()
    assert {row["predicted"] for row in table(runs()[0], "predictions.csv")} == {""}


def test_mean_curves_count_only_the_folds_that_got_there(workdir):
    result = make_result("net", 0.8, repeats=1, log=Log({"loss": [1.0]}))
    longer = replace(result.folds[0], log=Log({"loss": [6.0, 3.0]}))
    put_result(Store(), replace(result, folds=(longer, *result.folds[1:])))
    deliver()
    assert [row["loss"] for row in table(runs()[0], "curves.csv")] == ["2.0", "3.0"]
