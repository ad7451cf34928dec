"""Known truths, through the whole runner."""

import csv
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

import harness
from harness.store.results import Store
from support.runs import command

pytestmark = pytest.mark.usefixtures("workdir")
CHEAP = ["majority", "brightness", "lbp-svm", "glcm-svm", "defect-count", "prnu"]
EVERY = pytest.param("*", marks=pytest.mark.acceptance, id="every method")


def accuracies(**options):
    frame = harness.run(repeats=1, quiet=True, **options)
    return dict(zip(frame.patcher + " " + frame.method, frame.balanced_accuracy, strict=True))


def assert_at_chance(found, units):
    low, high = np.divide(binom.interval(0.99, units, 0.5), units)
    assert found
    assert {name: score for name, score in found.items() if not low <= score <= high} == {}


def test_defects_alone_are_counted_and_leave_brightness_at_chance():
    found = accuracies(data="sim-ageing:pattern=0,stripes=0", method=["defect-count", "brightness"])
    assert found.pop("whole defect-count") > 0.95
    assert_at_chance(found, 60)


def test_a_fixed_pattern_alone_is_learned_in_every_fold():
    accuracies(data="sim-ageing:defects=0,stripes=0", patcher="crop-five", method="age-cnn")
    [result] = Store().current()
    for fold in result.folds:
        assert (fold.scores.argmax(axis=1) == result.catalogue.labels[fold.tested]).mean() > 0.9


@pytest.mark.parametrize("methods", [pytest.param(CHEAP, id="cheap methods"), EVERY])
def test_with_no_cause_every_method_is_at_chance(methods):
    assert_at_chance(
        accuracies(data="sim-ageing:defects=0,pattern=0,stripes=0", method=methods), 60
    )


@pytest.mark.parametrize("methods", [pytest.param(CHEAP, id="cheap methods"), EVERY])
def test_with_a_random_label_for_each_group_every_method_is_at_chance(methods):
    """Scans of one person look alike, so any leak between folds would score far above chance."""
    command("simulate", "sim-ageing:people=30,height=240,width=210", "--out", "scans")
    with Path("scans/manifest.csv").open() as stream:
        images = list(csv.DictReader(stream))
    people = np.random.default_rng(0).permutation(sorted({image["group"] for image in images}))
    lines = [f"{i['path']},{i['group'] in people[:15]},{i['group']}" for i in images]
    Path("scans/manifest.csv").write_text("\n".join(["path,label,group", *lines]))
    assert_at_chance(accuracies(data="scans", patcher="tiles:size=40,cap=4", method=methods), 30)


@pytest.mark.acceptance
def test_real_scans_reach_the_reference_accuracies(real_data):
    references = {"lbp-svm": 0.833, "glcm-svm": 0.750, "brightness": 0.401}
    frame = harness.run(
        data=real_data / "scanners", patcher="tiles:size=128", method=list(references), repeats=1
    )
    assert set(frame.groups) == {97}
    for method, accuracy in zip(frame.method, frame.accuracy, strict=True):
        assert accuracy > references[method] - 0.03
