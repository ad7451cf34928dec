"""Tuning through the commands."""

from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

import harness
from harness.store.results import Store
from support.runs import command, rows, save, write_images

pytestmark = pytest.mark.usefixtures("workdir")
PLUGIN = """
import numpy as np

import harness


class Nearest(harness.Method):
    "The class of the training patch that is nearest in one statistic."

    name = "nearest"
    statistic: str = "mean"

    def fit(self, train, context):
        return {"values": self._of(train.samples), "labels": np.eye(train.classes)[train.labels]}

    def score(self, fitted, samples, context):
        return fitted["labels"][np.abs(self._of(samples)[:, None] - fitted["values"]).argmin(1)]

    def _of(self, samples):
        return getattr(np, self.statistic)(samples.pixels(), axis=(1, 2, 3))


@harness.hookimpl
def harness_baselines():
    return [Nearest]
"""
TUNED = "nearest:statistic=tune(mean|std)"


@pytest.fixture
def plugin():
    Path("nearest.py").write_text(PLUGIN)
    return "nearest.py"


@pytest.mark.acceptance
def test_a_tuned_plugin_goes_from_run_to_predict(plugin):
    given = ("--plugin", plugin, "--data", write_images("scans"), "--patcher", "tiles:size=64")
    methods = ("--method", TUNED, "--method", "nearest:statistic=std")
    done = command("run", *given, *methods, "--folds", 3, "--repeats", 1, "--jobs", 1)
    assert done.code == 0, done.err
    folds = {result.setup.method.label: result.folds for result in Store().current()}
    for tuned, plain in zip(folds[TUNED], folds["nearest:statistic=std"], strict=True):
        assert tuned.log.notes["tuned.statistic"] == "std"
        assert np.array_equal(tuned.scores, plain.scores)

    assert command("train", "--out", "model", *given, "--method", TUNED).code == 0
    found = rows("predict", "model", write_images("new", groups=1, seed=1), "--plugin", plugin)
    assert [row["nearest"] for row in found] == ["a", "b"]


def test_with_a_random_label_for_each_group_tuning_stays_at_chance_and_is_reported(plugin):
    """A group's simulated images share their brightness and noise, so a leak would score highly."""
    rng, groups = np.random.default_rng(0), 60
    for group, label in enumerate(rng.permutation(groups) % 2):
        page = rng.normal(60 + 2 * group, 1 + group % 7, (16, 16))
        for copy in range(3):
            pixels = (page + rng.normal(0, 0.3, page.shape)).astype(np.uint8)
            save(Path("crops", str(label), f"page{group}", f"{copy}.png"), pixels)
    method = "nearest:statistic=tune(mean|std|min|max|median|ptp)"
    frame = harness.run(data="crops", plugin=plugin, method=method, repeats=1, jobs=1, quiet=True)
    low, high = np.divide(binom.interval(0.99, groups, 0.5), groups)
    assert low <= frame.balanced_accuracy.item() <= high
    page = Path("harness-report.html").read_text()
    assert "Tuned parameters" in page
    assert "What tuning chose" in page
    assert {"tuning.png", "tuned_parameters.csv"} <= {p.name for p in Path("mlruns").rglob("*")}


def test_a_dry_run_of_train_counts_a_tuned_methods_validation(workdir):
    write_images("scans", groups=10, side=64)
    method = "lbp-svm:tune=tune(false|true)"
    done = command("train", "--data", "scans", "--method", method, "--out", "model", "--dry-run")
    assert done.code == 0, done.err
    assert "Validation by" in done.out + done.err
