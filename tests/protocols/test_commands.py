"""Open-set and verification from the command line to the report, the exports and MLflow."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import harness
from benchmarks.simulated_devices import Devices, run
from harness.commands.resources import Resources
from harness.evaluation.conditions import run_fold
from harness.planning.grid.request import Request
from harness.planning.planner import Planner
from harness.protocols.open_set import OpenSet
from harness.protocols.verification import Verification
from harness.report.page import write_report
from harness.store.results import Store
from harness.tracking.artifacts import configuration_tables
from harness.workers.task import Place
from support.runs import command, rows, save, write_images


@pytest.mark.parametrize("protocol", [OpenSet, Verification])
def test_the_page_and_mlflows_files_show_devices_and_no_confusion(tmp_path, protocol):
    devices = Devices(6, pages=8, twins=1)
    data = replace(devices.catalogue(), classes=("<b>-1", "<b>-2", *"cdef"))
    result = run(data, devices.vectors(data, 0), protocol(folds=2, repeats=1))
    write_report([result], tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "Device by device" in page and "&lt;b&gt;-1" in page and "<b>-1" not in page
    assert ("Tippett" in page) == (protocol is Verification) and "Confusion" not in page
    trials = "pairs.csv" if protocol is Verification else "predictions.csv"
    assert configuration_tables(result).keys() == {trials, "devices.csv", "folds.csv"}


def test_a_method_with_its_own_threshold_is_judged_by_it_and_sees_only_known_classes(workdir):
    rng = np.random.default_rng(0)
    for device, pattern in enumerate(rng.normal(0, 2, (3, 64, 64))):
        for shot in range(6):
            pixels = 128 + pattern + rng.normal(0, 2, pattern.shape)
            save(Path("flats", "abc"[device], f"{shot}.png"), pixels.astype(np.uint8))
    request = Request(data=["flats"], method=["prnu"], protocol="open-set", group_by="image")
    store = Store()
    with Resources(1, None, None, None).local_pool(store) as pool:
        subject = Planner(request, store, pool).one()
    fold = run_fold(subject.job(subject.splits[0]), Place(store.cache))
    labels, distances = subject.data.catalogue.labels[fold.tested], fold.arrays["distances"]
    withheld = np.isinf(distances[0, labels])
    assert withheld.sum() == 6 and np.array_equal(distances.min(axis=1) > 0, withheld)
    assert np.array_equal(fold.scores.argmax(axis=1) == labels, ~withheld)


@pytest.mark.acceptance
def test_both_protocols_reach_the_report_and_mlflow(workdir):
    write_images("scans", ("a-1", "a-2", "b", "c"), groups=6, side=32)
    given = ["--data", "scans", "--method", "brightness", "--folds", 2, "--repeats", 1, "--jobs", 1]
    for protocol in "open-set", "verification":
        done = command("run", *given, "--protocol", protocol)
        assert done.code == 0, done.err
    assert "equal error rate" in done.out and "a-1 = a-2" in done.out
    open_set, verification = rows("results")
    assert open_set["oscr"] == pytest.approx(open_set["unknown_auroc"], abs=0.2)
    assert verification["eer_low"] <= verification["eer"] <= verification["eer_high"]
    assert verification["cllr_min"] <= verification["cllr"] + 1e-9
    assert verification["chance"] == 0.5

    assert command("report", "--export", "paper").code == 0
    exported = " ".join(path.name for path in Path("paper").iterdir())
    logged = " ".join(path.name for path in Path("mlruns").rglob("*.*"))
    for name in "roc.", "det.", "tippett.", "devices.csv":
        assert name in exported and name in logged
    assert "pairs.csv" in logged
    for text in exported, logged:
        assert "confusion" not in text and "mistakes" not in text
    with closing(sqlite3.connect("mlflow.db")) as database:
        views = str(database.execute("select value from experiment_tags").fetchall())
    assert '"metrics.`eer`", "orderByAsc": true' in views
    assert '"metrics.`unknown_auroc`", "orderByAsc": false' in views


@pytest.mark.acceptance
@pytest.mark.parametrize("protocol", ["open-set", "verification"])
def test_labels_drawn_at_random_for_each_page_stay_at_chance(workdir, protocol):
    rng = np.random.default_rng(0)
    for page, label in enumerate(rng.permutation(180) % 6):
        level, noise = rng.uniform(60, 200), rng.uniform(1, 12)
        for crop in range(3):
            pixels = rng.normal(level, noise, (32, 32)).clip(0, 255).astype(np.uint8)
            save(Path("scans", f"device{label}", f"page{page}", f"{crop}.png"), pixels)
    methods = ["brightness", "lbp-svm", "majority", "residual-cnn:epochs=1"]
    found = harness.run(data="scans", method=methods, protocol=protocol, repeats=1, quiet=True)
    metric = "eer" if protocol == "verification" else "unknown_auroc"
    assert (found[metric] - 0.5).abs().max() < 0.08
    assert (found[f"{metric}_low"] <= 0.5).all() and (found[f"{metric}_high"] >= 0.5).all()
