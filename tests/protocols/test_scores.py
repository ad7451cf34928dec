"""The metrics, rankings and intervals of open-set and verification, on simulated embeddings."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from benchmarks import withholding
from benchmarks.simulated_devices import Devices, Uncalibrated, run
from harness.analysis.devices import device_rows
from harness.analysis.findings import conclusions, headline
from harness.analysis.race import clearly_behind
from harness.analysis.ranking import rankings
from harness.analysis.summary import summarise
from harness.evaluation.metrics import fold_metrics
from harness.evaluation.pairs import Pairs
from harness.protocols.open_set import OpenSet
from harness.protocols.verification import Verification

BOTH = pytest.mark.parametrize("protocol", [OpenSet(repeats=1), Verification(repeats=1)], ids=type)


def study(protocol, name="a", seed=0, **world):
    devices = Devices(**world)
    catalogue = replace(devices.catalogue(), digest="one")
    return run(catalogue, devices.vectors(catalogue, seed), protocol, name, scoring=Uncalibrated)


def test_auroc_and_oscr_against_scikit_learn_and_the_definition():
    result = study(OpenSet(repeats=1), trace=0.6)
    for fold in result.folds:
        labels, distances = result.catalogue.labels[fold.tested], fold.arrays["distances"]
        unknown, nearest = np.isinf(distances[0, labels]), distances.min(axis=1)
        found = fold_metrics(fold, result)
        assert found["unknown_auroc"] == pytest.approx(roc_auc_score(unknown, nearest))
        right = (fold.scores.argmax(axis=1) == labels)[~unknown]
        rates = [(right & (nearest[~unknown] < limit)).mean() for limit in nearest[unknown]]
        assert found["oscr"] == pytest.approx(np.mean(rates))
        assert found["known_accuracy"] == pytest.approx(right.mean())
    by_device = [row["unknown_auroc"] for row in device_rows(result)]
    assert summarise(result)["unknown_auroc"] == pytest.approx(np.mean(by_device))


def test_the_equal_error_rate_has_one_threshold_for_all_folds():
    result = study(Verification(repeats=1), trace=0.7)
    pairs = Pairs.of(result.folds, result.catalogue)
    false, found, _ = roc_curve(pairs.same, pairs.similarity, sample_weight=pairs.weights)
    expected = false[np.abs(1 - found - false).argmin()]
    assert summarise(result)["eer"] == pytest.approx(expected, abs=0.01)


def test_twins_are_reported_apart():
    result = study(OpenSet(repeats=1), twins=2)
    row = summarise(result)
    assert row["unknown_auroc_twins"] + 0.1 < row["unknown_auroc_others"]
    assert any(r["most_often_nearest"] == "twin0-2" for r in device_rows(result)[:1])
    assert "twin0-1 = twin0-2" in str(conclusions(rankings([result])[0]))
    # One study has only three pairs of twins.
    rows = [summarise(study(Verification(repeats=3), seed=seed, twins=3)) for seed in range(3)]
    assert np.mean([row["eer_twins"] - row["eer_others"] for row in rows]) > 0.15


@BOTH
def test_the_better_method_ranks_first_and_wins_the_race(protocol):
    weak, strong = (study(protocol, n, trace=t) for n, t in (("weak", 0), ("strong", 3)))
    [ranking] = rankings([weak, strong])
    assert [entry.name for entry in ranking.entries] == ["strong", "weak"]
    [test] = ranking.against_best.values()
    assert test.verdict == "better" and test.difference.mean > 0.3
    assert clearly_behind([weak, strong]) == {weak.setup.key}
    assert not clearly_behind([replace(each, folds=each.folds[:1]) for each in (weak, strong)])
    extreme = "best" if protocol.kind == "verification" else "highest"
    assert headline(ranking).startswith(f"strong scores {extreme}")
    assert headline(rankings([weak])[0]).startswith("No method is shown to beat chance")


@BOTH
@pytest.mark.parametrize("shared", [True, False])
def test_content_alone_stays_at_chance(protocol, shared):
    """Each page is scanned three times by a device, and its scans are nearly the same."""
    data = Devices(pages=60, shared=shared).catalogue()
    data = replace(data, groups=data.groups // 3)
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(180, 12))[data.groups] + rng.normal(0, 0.1, (540, 12))
    row = summarise(run(data, vectors, protocol))
    assert row[protocol.metrics[0]] == pytest.approx(0.5, abs=0.06)
    assert row.get("cllr", 1) > 0.97


def test_the_calibration_never_sees_the_test_side():
    devices, protocol = Devices(), Verification(repeats=1)
    data = devices.catalogue()
    vectors = devices.vectors(data, 0)
    split = protocol.splits(data, 0)[0]
    altered = vectors.copy()
    others = np.setdiff1d(np.arange(len(vectors)), np.r_[split.train, split.test[:6]])
    altered[others] = np.random.default_rng(1).normal(size=(len(others), vectors.shape[1]))
    before, after = (run(data, v, protocol).folds[0].arrays["log10_lr"] for v in (vectors, altered))
    assert np.array_equal(before[:6, :6], after[:6, :6]) and np.ptp(before[:6, :6]) > 0


@pytest.mark.acceptance
def test_intervals_and_tests_keep_their_stated_rates():
    found = withholding.table()
    assert found["coverage"].min() >= 0.93 and found["false"].max() <= 0.06
