"""Open-set and verification from the command line to the report, the exports and MLflow."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import harness
from support.runs import command, rows, save, write_images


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
