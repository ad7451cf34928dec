import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from harness.kits.features import nystroem, smo, svm, tuning
from harness.kits.features.kernel import rbf, rbf_of, squared_distances
from harness.kits.features.one_vs_one import OneVsOne
from support.tables import Table, blobs, fit_table


@pytest.mark.parametrize(
    ("features", "cost", "factor"), [(2, 10, 1), (2, 100, 16), (8, 1, 1), (300, 1000, 1 / 16)]
)
def test_margins_match_scikit_learn_on_unequal_classes(features, cost, factor):
    x, labels = blobs(500, features, 5, spread=2 / features**0.5)
    labels = np.minimum(labels, 3)
    gamma, new = factor / features, x[400:].astype(np.float64)
    state = svm.fit_exact(x[:400], labels[:400], cost, gamma)
    svms = OneVsOne(state["counts"], state["coef"], state["intercept"])
    margins = svms.margins(rbf(new, state["support"].astype(np.float64), gamma))[:, 0]
    plain = SVC(C=cost, gamma=gamma, class_weight="balanced", decision_function_shape="ovo")
    expected = plain.set_params(tol=1e-5).fit(x[:400], labels[:400]).decision_function(new)
    np.testing.assert_allclose(margins[:, *np.triu_indices(4, 1)], expected, atol=0.02)


def test_two_classes_score_the_squashed_decision_value():
    x, labels = blobs(200, 4, 2)
    scores = svm.score(svm.fit_exact(x, labels, 10, 0.25), x)
    expected = np.tanh(SVC(C=10, class_weight="balanced").fit(x, labels).decision_function(x))
    np.testing.assert_allclose(scores, np.stack([-expected, expected], axis=1), atol=0.005)


@given(
    seed=st.integers(0, 1000),
    samples=st.integers(2, 300),
    features=st.integers(1, 6),
    levels=st.sampled_from([1, 3, 1000]),
    gamma=st.sampled_from([0.01, 0.3, 16]),
)
def test_every_solution_on_the_path_is_optimal(seed, samples, features, levels, gamma):
    """Labels are noise, and few levels make equal samples of opposite classes."""
    rng = np.random.default_rng(seed)
    x = (rng.integers(levels, size=(samples, features)) * 3 / levels).astype(np.float32)
    weights = rng.choice([-0.7, 2.3], samples)
    weights[:2] = -0.7, 2.3
    kernel, signs = rbf_of(squared_distances(x), gamma), np.sign(weights)
    np.testing.assert_allclose(kernel, rbf_kernel(x.astype(float), gamma=gamma), atol=1e-6)
    coefs, intercepts = smo.solve(kernel, weights, np.array(tuning.COSTS))
    for cost, coef, intercept in zip(tuning.COSTS, coefs, intercepts, strict=True):
        used, margin = coef / (cost * weights), signs * (kernel @ coef + intercept)
        assert abs(coef.sum()) < 1e-6 * cost
        assert ((used >= 0) & (used <= 1)).all()
        assert (margin[used < 1] > 1 - 1.1 * smo.TOLERANCE).all()
        assert (margin[used > 0] < 1 + 1.1 * smo.TOLERANCE).all()


@pytest.mark.parametrize(("features", "classes", "spread"), [(2, 2, 2), (10, 4, 0.8)])
def test_large_sets_are_approximated_nearly_as_well(monkeypatch, features, classes, spread):
    x, labels = blobs(6000, features, classes, spread)
    method, new, truth = Table(tune=False), x[3000:], labels[3000:]
    _, exact_log, exact = fit_table(method, x[:3000], labels[:3000])
    monkeypatch.setattr(nystroem, "MOST_EXACT", 2999)
    monkeypatch.setattr(nystroem, "CANDIDATES", 400)
    fitted, log, approximate = fit_table(method, x[:3000], labels[:3000])
    assert (exact_log.notes["kernel"], log.notes["kernel"]) == ("exact", "Nystroem approximation")
    assert len(fitted["support"]) <= 400
    right = [np.mean(score(new).argmax(axis=1) == truth) for score in (exact, approximate)]
    assert right[1] > right[0] - 0.015


def test_the_approximation_survives_equal_samples_and_a_rare_class(monkeypatch):
    monkeypatch.setattr(nystroem, "MOST_EXACT", 100)
    labels = np.repeat([0, 1, 2], [300, 300, 1])
    x = labels[:, None].astype(np.float32)
    _, _, score = fit_table(Table(), x, labels)
    assert (score(x).argmax(axis=1) == labels).all()


@pytest.mark.acceptance
def test_a_fold_of_144_000_samples_fits_in_bounded_memory():
    import tracemalloc

    x, labels = blobs(144_000, 59, 12, spread=0.4)
    train, test = slice(115_200), slice(115_200, None)
    tracemalloc.start()
    _, log, score = fit_table(Table(), x[train], labels[train], np.arange(115_200) // 1000)
    right = np.mean(score(x[test]).argmax(axis=1) == labels[test])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    most = nystroem.MOST_EXACT
    exact = svm.fit_exact(x[:most], labels[:most], log.notes["C"], log.notes["gamma"])
    assert peak < 1 << 30
    assert right > np.mean(svm.score(exact, x[test]).argmax(axis=1) == labels[test]) - 0.01
