"""The stated rates and coverage, against the truth of simulated embeddings."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.casework_rates import Study, summary
from harness.analysis.casework.dating import calibrate_dating
from harness.analysis.casework.naming import calibrate_naming
from harness.analysis.casework.wording import factor, ratio_in_words
from harness.store.validation import Ratios


@pytest.mark.parametrize("studies", [4, pytest.param(60, marks=pytest.mark.acceptance)])
@pytest.mark.parametrize("design", [(2, 20, 1.0), (6, 20, 1.0)])
def test_the_true_rates_lie_in_the_stated_intervals(design, studies):
    found = summary(studies, *design)
    assert all(held >= 0.9 for _, _, held in found.values()), found
    assert found["wrong"][1] < 0.02
    assert found["missed"][1] < 0.3


@pytest.mark.parametrize("pages", [10, 30])
def test_a_range_of_periods_keeps_its_coverage(pages):
    stated, true, _ = summary(8, 5, pages, 0.5, ordered=True)["covered"]
    assert 0.9 <= true < 0.999
    assert stated >= 0.9


def test_too_few_groups_cannot_narrow_a_range():
    dating = calibrate_dating(Study(4, 8, 3.0, 0, ordered=True).result("k-fold"))
    assert (dating.slack, dating.width) == (None, 4)


@pytest.mark.parametrize(("devices", "protocol"), [(2, "k-fold"), (4, "open-set")])
def test_a_method_at_chance_names_nothing(devices, protocol):
    for seed in range(5):
        naming = calibrate_naming(Study(devices, 20, 0, seed).result(protocol), np.zeros(80))
        assert naming.thresholds.margin is None
        assert naming.missed.value > 0.95


def test_images_called_unlike_count_as_missed():
    result = Study(4, 20, 3.0, 0).result("open-set")
    usual, halved = (calibrate_naming(result, np.full(80, p)).missed.value for p in (0, 0.5))
    assert 1 - halved == pytest.approx((1 - usual) / 2)


def test_a_ratio_in_words_never_overstates():
    assert [factor(np.log10(x)) for x in (9.99, 10, 37, 1 / 129, 1999)] == [
        "9.9", "10", "37", "120", "1,900",
    ]  # fmt: skip
    ratios = Ratios(slope=1, intercept=0, lowest=-2, highest=1, first=[], second=[])
    words = {value: ratio_in_words(value, ratios, "A", "B") for value in (0.2, 1, -1.5)}
    assert "neither A nor B" in words[0.2]
    assert words[1].startswith("Weak support for A rather than B")
    assert "the most that the validation data can support" in words[1]
    assert words[-1.5].startswith("Moderate support for B rather than A")


def test_twins_that_seldom_meet_in_a_fold_do_not_flatter_the_rates():
    stated, true = [], []
    for seed in range(4):
        study = Study(3, 40, 2.0, seed)
        study.centres[1] = study.centres[0] + 0.4
        study.samples = study.images(study.centres[study.labels], study.groups)
        found = study.rates()
        stated.append(found["missed"][0].value)
        true.append(found["missed"][1])
        assert found["wrong"][1] <= found["wrong"][0].high
    assert np.mean(true) > 0.3
    assert np.mean(stated) >= np.mean(true)


def test_twins_are_known_by_their_names_and_have_a_rate_of_their_own():
    study = Study(5, 20, 3.0, 0)
    study.centres[1] = study.centres[0]
    study.samples = study.images(study.centres[study.labels], study.groups)
    result = study.result("open-set")
    assert calibrate_naming(result, np.zeros(100)).twin_named is None
    catalogue = replace(result.catalogue, classes=("A-1", "A-2", "B", "C", "D"))
    naming = calibrate_naming(replace(result, catalogue=catalogue), np.zeros(100))
    assert naming.twin_named.value > 0.7 > 0.5 > naming.unknown_named.value
