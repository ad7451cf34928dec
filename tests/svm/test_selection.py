import numpy as np
import pytest
from mlxtend.feature_selection import SequentialFeatureSelector
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

import harness
from harness.kits.features import estimators, searches
from harness.kits.features.inner import InnerFolds
from harness.kits.features.separability import RIDGE, TraceCriterion, scatter
from support.tables import Table, blobs, fit_table


def plain_trace(x, labels):
    weights = 1 / np.bincount(labels)[labels]
    total = np.atleast_2d(np.cov(x.T, aweights=weights, bias=True)) + RIDGE * np.eye(x.shape[1])
    means = np.array([x[labels == label].mean(axis=0) for label in np.unique(labels)])
    price = 2 * (len(means) - 1) * weights.dot(weights) / len(means) ** 2
    trace = np.trace(np.linalg.solve(total, np.atleast_2d(np.cov(means.T, bias=True))))
    return trace - price * x.shape[1]


def tangled(seed, features=12):
    """Unequal classes, and features that mix the same causes, so that stepping back pays."""
    rng = np.random.default_rng(seed)
    x, labels = blobs(120, features, 4, spread=0.5, seed=seed)
    mixing = rng.normal(size=(features, features))
    return x @ mixing / features**0.5, np.minimum(labels, 2)


def subsets(found):
    return {k: tuple(np.flatnonzero(row)) for k, row in enumerate(found.subsets) if k}


def picked(selector):
    return {k: tuple(sorted(entry["feature_idx"])) for k, entry in selector.subsets_.items()}


@pytest.mark.parametrize("forward", [True, False])
def test_floating_searches_pick_what_mlxtend_picks(forward):
    floated = 0
    for seed in range(3):
        x, labels = tangled(seed)
        plain = [
            SequentialFeatureSelector(
                DummyClassifier(),
                "best",
                forward,
                floats,
                cv=0,
                scoring=lambda _, x, y: plain_trace(x, y),
            ).fit(x, labels)
            for floats in (True, False)
        ]
        assert subsets(searches.floating(TraceCriterion(*scatter(x, labels)), forward)) == picked(
            plain[0]
        )
        floated += picked(plain[0]) != picked(plain[1])
    assert floated


def test_a_scorer_as_the_criterion_picks_what_mlxtend_picks():
    x, labels = tangled(0, features=5)
    labels = np.arange(120) % 3
    folds = InnerFolds.draw(labels, np.arange(120), np.random.default_rng(0))
    model = GaussianNB(priors=[1 / 3] * 3)
    value_of = estimators.cross_validated(model, "neg_log_loss", x, labels, folds)
    plain = SequentialFeatureSelector(
        model, "best", floating=True, scoring="neg_log_loss", cv=folds.splits
    ).fit(x, labels)
    assert subsets(searches.floating(estimators.FunctionCriterion(value_of, 5), True)) == picked(
        plain
    )


@pytest.mark.parametrize(("plus", "minus"), searches.PLUS_MINUS)
def test_plus_minus_matches_a_plain_loop(plus, minus):
    x, labels = tangled(1)

    def value(subset):
        return plain_trace(x[:, sorted(subset)], labels)

    chosen, met, step = set(), [], 0
    while len(chosen) < 12:
        options = set(range(12)) - chosen if step % (plus + minus) < plus else chosen
        chosen = max((chosen ^ {feature} for feature in options), key=value)
        met.append(chosen)
        step += 1
    best = {k: tuple(sorted(max((s for s in met if len(s) == k), key=value))) for k in range(1, 13)}
    assert subsets(searches.plus_minus(TraceCriterion(*scatter(x, labels)), plus, minus)) == best


def test_the_trace_does_not_drift_with_collinear_and_constant_features():
    x, labels = tangled(0, features=100)
    x = np.hstack([x, x[:, :50], x[:, :50] - x[:, 50:], np.zeros((120, 5))])
    trace = TraceCriterion(*scatter(x, labels))
    for feature in np.random.default_rng(0).integers(x.shape[1], size=10_000):
        trace.flip(feature)
    assert trace.value == pytest.approx(plain_trace(x[:, trace.chosen], labels), abs=1e-8)
    vote_counts = searches.votes(lambda: TraceCriterion(*scatter(x, labels)))
    assert (vote_counts.sum(axis=1) == 5 * np.arange(x.shape[1] + 1)).all()


def test_most_votes_win_and_other_sizes_settle_a_tie():
    vote_counts = np.array([[0, 0, 0, 0], [0, 0, 5, 0], [0, 3, 3, 4], [5, 4, 2, 4], [5, 5, 5, 5]])
    assert searches.most_voted(vote_counts, 2).tolist() == [2, 3]


def planted(features, samples=300):
    """Noise, but for a constant column 0 and the telling columns 2 and 4."""
    labels = np.arange(samples) % 4
    x = np.random.default_rng(0).normal(size=(samples, features))
    x[:, 0], x[:, 2], x[:, 4] = 7, x[:, 2] + 4 * (labels % 2), x[:, 4] + 4 * (labels // 2)
    return x, labels


@pytest.mark.parametrize("parameters", [{"keep": "2"}, {"keep": "auto"}])
def test_fusion_finds_the_planted_features(parameters):
    x, labels = planted(60)
    _, log, score = fit_table(Table(select="fusion", **parameters), x, labels)
    assert log.tallies["selected_features"] == ["feature_2", "feature_4"]
    assert np.mean(score(x).argmax(axis=1) == labels) > 0.9


def test_a_scorer_finds_them_too_under_their_names():
    class Named(Table):
        def feature_names(self):
            return list("abcde")

    method = Named(select="fusion", keep=2, criterion="balanced_accuracy")
    assert fit_table(method, *planted(5, 60))[1].tallies["selected_features"] == ["c", "e"]


def test_keeping_more_than_there_are_keeps_all_that_vary():
    _, log, _ = fit_table(Table(select="fusion", keep=222), *planted(6))
    assert len(log.tallies["selected_features"]) == 5


def test_a_bad_criterion_is_refused_with_the_remedy():
    with pytest.raises(ValueError, match="Did you mean 'accuracy'"):
        Table(criterion="acuracy")
    with pytest.raises(harness.Inapplicable, match="at most 40 features"):
        fit_table(Table(select="fusion", keep=2, criterion="accuracy"), *planted(60))
    with pytest.raises(harness.InputError, match="does not suit"):
        fit_table(Table(select="fusion", keep=2, criterion="neg_log_loss"), *planted(5))
