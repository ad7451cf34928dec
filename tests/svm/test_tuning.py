import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from harness.kits.features import inner, tuning
from harness.kits.features.inner import InnerFolds
from support.tables import Table, blobs, fit_table


@given(st.integers(0, 1000), st.integers(2, 6), st.integers(1, 40), st.integers(6, 200))
def test_inner_folds_keep_groups_apart(seed, classes, group_count, samples):
    rng = np.random.default_rng(seed)
    labels, groups = np.arange(samples) % classes, rng.integers(group_count, size=samples)
    folds = InnerFolds.draw(labels, groups, rng)
    for fit, check in folds.splits:
        assert not set(groups[fit]) & set(groups[check])
        assert set(labels[check]) <= set(labels[fit])
        assert (np.diff(labels[fit]) >= 0).all()
    if folds.splits:
        assert len(set(folds.checked)) == len(folds.checked)
        assert folds.shares(labels).sum() == pytest.approx(1)


def test_inner_folds_are_stratified_and_cap_only_the_common_classes():
    labels = np.repeat([0, 1], [5000, 30])
    folds = InnerFolds.draw(labels, np.arange(len(labels)), np.random.default_rng(0))
    assert np.bincount(labels[folds.checked]).tolist() == [inner.MOST_OF_A_CLASS, 30]
    assert [labels[check].sum() for _, check in folds.splits] == [10, 10, 10]


def test_the_grid_predicts_what_scikit_learn_predicts():
    x, labels = blobs(150, 5, 2)
    folds = InnerFolds.draw(labels, np.arange(150) // 10, np.random.default_rng(0))
    ours = tuning.predict_grid(x, labels, folds)
    for c, cost in enumerate(tuning.COSTS):
        for g, gamma in enumerate(tuning.gammas(5)):
            model = SVC(C=cost, gamma=gamma, class_weight="balanced")
            plain = [model.fit(x[a], labels[a]).predict(x[b]) for a, b in folds.splits]
            assert np.count_nonzero(ours[:, c, g] != np.concatenate(plain)) <= 1


def test_tuning_resolves_a_pattern_too_fine_for_the_default():
    x = np.random.default_rng(0).uniform(0, 6, (1600, 2))
    labels = x.astype(int).sum(axis=1) % 2
    right = {}
    for tune in True, False:
        _, log, score = fit_table(Table(tune=tune), x[:800], labels[:800])
        right[tune] = np.mean(score(x[800:]).argmax(axis=1) == labels[800:])
    assert (log.notes["C"], log.notes["gamma"]) == (10, 0.5)
    assert right[True] > 0.85 > 0.7 > right[False]


def test_a_tie_keeps_the_default():
    _, log, _ = fit_table(Table(), *blobs(48, 20, 2, spread=20))
    assert (log.notes["C"], log.notes["gamma"]) == (10, 1 / 20)


def test_tuning_costs_small_sets_no_accuracy():
    gains = []
    for seed in range(20):
        x, labels = blobs(648, 2, 6, spread=8, seed=seed)
        order = np.argsort(labels, kind="stable").reshape(6, -1)
        train, test = order[:, :8].ravel(), order[:, 8:].ravel()
        scores = [fit_table(Table(tune=t), x[train], labels[train])[2](x[test]) for t in (1, 0)]
        gains.append(np.subtract(*[np.mean(s.argmax(axis=1) == labels[test]) for s in scores]))
    assert np.mean(gains) > -0.005


@pytest.mark.parametrize("grouping", ["one group", "one a class"])
def test_too_few_groups_fall_back_to_the_default_and_say_so(grouping):
    x, labels = blobs(60, 4, 3)
    groups = labels * (grouping == "one a class")
    _, log, _ = fit_table(Table(select="fusion"), x, labels, groups)
    assert "too few groups" in log.notes["tuning"]
    assert (log.notes["C"], log.notes["features"]) == (10, 4)


def test_a_class_missing_from_an_inner_fold_is_still_learned():
    x, labels = blobs(90, 6, 3, spread=5)
    groups = np.where(labels == 0, -1, np.arange(90))
    _, log, score = fit_table(Table(select="fusion"), x, labels, groups)
    assert "tuning" not in log.notes
    assert np.mean(score(x[labels == 0]).argmax(axis=1) == 0) > 0.9
