"""The best of a sweep is corrected for having been picked on the test folds."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import selection
from benchmarks.simulated_studies import nearest_mean
from harness.analysis.findings import conclusions, headline
from harness.analysis.inference import balanced_scores
from harness.analysis.jackknife import Jackknife
from harness.analysis.ranking import rankings
from harness.analysis.selection import corrected_score, overall_selection, sweep_selections
from support.results import make_result


@pytest.mark.parametrize(("groups", "layout"), [(10, "spanning"), (40, "rare class")])
def test_equal_configurations_at_chance_are_corrected_to_chance(groups, layout):
    found = selection.measure(groups, layout, nearest_mean, [0] * 20, studies=150)
    assert found["best"] > 0.65
    assert found["corrected"] == pytest.approx(0.5, abs=0.03)


def test_without_the_allowance_for_training_it_is_the_plain_bootstrap(monkeypatch):
    monkeypatch.setattr("harness.analysis.selection.MOST_VARIANCE", 1)
    rng = np.random.default_rng(0)
    correct = rng.random((6, 150)) < np.linspace(0.6, 0.7, 6)[:, None]
    plain = []
    for _ in range(3000):
        drawn = rng.integers(150, size=150)
        inside = correct[:, drawn].mean(axis=1)
        plain.append(np.delete(correct[inside == inside.max()], drawn, axis=1).mean())
    candidates = [balanced_scores(each, np.zeros(150), np.arange(150)) for each in correct]
    assert corrected_score(candidates) == pytest.approx(np.mean(plain), abs=0.004)
    assert corrected_score(candidates[::-1]) == pytest.approx(corrected_score(candidates))
    assert np.mean(plain) < correct.mean(axis=1).max() - 0.01


def test_a_clear_winner_keeps_its_score():
    (ranking,) = rankings([make_result("a", 0.95), make_result("b", 0.5), make_result("c", 0.4)])
    assert overall_selection(ranking).corrected == pytest.approx(ranking.best.score)
    assert sweep_selections(ranking) == {}


def test_controls_and_results_with_too_few_folds_are_no_candidates():
    lucky = make_result("a:rate=2", 1.0)
    others = [make_result("noise", 0.8, family="control"), replace(lucky, folds=lucky.folds[:1])]
    (ranking,) = rankings([make_result("a:rate=1", 0.8), *others])
    assert overall_selection(ranking) is None and "orrected" not in headline(ranking)


def test_the_conclusions_give_the_corrected_scores():
    sweep = [make_result(f"net:rate={i}", 0.8, family="cnn", repeats=1) for i in range(12)]
    (ranking,) = rankings([*sweep, make_result("svm", 0.75, repeats=1)])
    overall, within = overall_selection(ranking), sweep_selections(ranking)["net"]
    assert overall.corrected < ranking.best.score - 0.02
    assert f"the best of 13 on the test folds, that is {overall.corrected:.1%}" in headline(ranking)
    text = " ".join(finding.text for finding in conclusions(ranking))
    assert f"net ran in 12 configurations. Its best has {within.best.score:.1%}" in text
    assert f"the CNN has {within.corrected:.1%} and the baseline" in text and "tune" in text


def test_tuning_is_not_advised_for_augment_which_cannot_be_tuned():
    (ranking,) = rankings([make_result(f"net:augment={each}", 0.8) for each in ("jpeg", "blur")])
    text = " ".join(finding.text for finding in conclusions(ranking))
    assert "net ran in 2 configurations" in text and "tune" not in text


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_jackknifed_metrics_are_corrected_towards_their_truth(lower_is_better):
    """Each device's own value is drawn around 0.3, and the metric is their mean."""
    rng, sign, raw, corrected = np.random.default_rng(0), -1 if lower_is_better else 1, [], []
    for _ in range(60):
        candidates = []
        for devices in rng.normal(0.3, 0.1, (10, 8)):
            without = (devices.sum() - devices) / 7
            unmoved = np.full(20, devices.mean())
            values = Jackknife(devices.mean(), without, unmoved, unmoved, 8)
            scores = values.pseudo_values()
            assert scores.mean == pytest.approx(devices.mean())
            candidates.append(scores._replace(scores=sign * scores.scores))
        raw.append(max(each.mean for each in candidates))
        corrected.append(corrected_score(candidates))
    assert np.mean(raw) > sign * 0.3 + 0.04
    assert np.mean(corrected) == pytest.approx(sign * 0.3, abs=0.015)
