"""Tuning inside the training side, below the command line."""

import inspect
from dataclasses import replace
from typing import Literal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier

import harness
from harness.evaluation.tuning import TABLE, Tuned, inner_folds
from harness.planning.grid.spec import component_specs, label_of
from harness.registry.registry import Registry
from harness.registry.shipping import Shipped
from harness.store.models import is_builtin, load_state, plugin_digest, save_state
from harness_plugins.baselines.lbp_svm import LbpSvm


class Neighbours(harness.Method):
    """The vote of the nearest training samples."""

    name = "neighbours"

    k: int = 1
    state: Literal["arrays", "object"] = "arrays"

    def cost(self, workload):
        if self.k > workload.train_samples:
            raise harness.Inapplicable("there are too few samples")
        return harness.Cost(self.k * workload.train_samples, memory=self.k)

    def fit(self, train, context):
        if self.k < 1:
            raise FloatingPointError
        context.log.note(samples=len(train.labels))
        fitted = {"x": flat(train.samples), "y": train.labels}
        return fitted if self.state == "arrays" else list(fitted.items())

    def score(self, fitted, samples, context):
        model = KNeighborsClassifier(self.k).fit(dict(fitted)["x"], dict(fitted)["y"])
        return model.predict_proba(flat(samples))

    def embed_samples(self, fitted, samples, context):
        return np.full((len(samples), 1), self.k)


def flat(samples):
    return samples.pixels().reshape(len(samples), -1).astype(float)


def noisy(groups=150):
    """Three simulated classes that overlap, so that more neighbours are better."""
    labels = np.arange(3 * groups) // 3 % 3
    pixels = np.random.default_rng(0).normal(
        100 + 8 * labels[:, None, None], 12, (3 * groups, 2, 2)
    )
    return harness.Training.of(pixels.astype(np.uint8), labels, np.arange(3 * groups) // 3)


def built(spec, axis="method"):
    return [each.build() for each in component_specs(spec, axis, Registry())]


def test_the_inner_scores_are_scikit_learns_and_the_best_is_fitted_on_everything():
    train, context, values = noisy(), harness.Context(seed=3), [1, 15, 280]
    method = harness.tune(Neighbours, k=values)
    fitted = method.fit(train, context)
    folds, expected = list(inner_folds(train, np.random.default_rng(3))), []
    for k in values[:2]:
        models = [KNeighborsClassifier(k).fit(flat(fit.samples), fit.labels) for fit, _ in folds]
        votes = np.concatenate(
            [m.predict_proba(flat(c.samples)) for m, (_, c) in zip(models, folds, strict=True)]
        )
        truth = np.concatenate([check.labels for _, check in folds])
        # A tie is a guess among the tied classes.
        rows, named = np.nonzero(votes == votes.max(axis=1, keepdims=True))
        weights = 1 / np.bincount(rows)[rows]
        expected.append(balanced_accuracy_score(truth[rows], named, sample_weight=weights))
    table = context.log.tables[TABLE]
    assert table["inner_balanced_accuracy"][:2] == pytest.approx(expected)
    assert table["chosen"] == [False, True, False]
    assert context.log.notes == {"samples": 450, "tuned.k": "15"}
    plain = Neighbours(k=15)
    plain_scores = plain.score(plain.fit(train, context), train.samples, context)
    assert np.array_equal(method.score(fitted, train.samples, context), plain_scores)
    assert (method.embed_samples(fitted, train.samples, context) == 15).all()


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 7)), min_size=2, max_size=40))
def test_inner_folds_keep_groups_apart_and_every_class_in_the_fit(samples):
    labels, groups = np.transpose(samples)
    labels = np.unique(labels, return_inverse=True)[1]
    train = harness.Training.of(np.zeros((len(labels), 1, 1), np.uint8), labels, groups)
    checked = []
    for fit, check in inner_folds(train, np.random.default_rng(0)):
        assert not set(fit.groups) & set(check.groups)
        assert set(fit.labels) == set(labels)
        assert sorted([*fit.images, *check.images]) == list(range(len(labels)))
        checked += check.images.tolist()
    assert len(checked) == len(set(checked))


def test_degraded_copies_stay_with_their_group_and_are_never_checked():
    train = replace(noisy(30), versions=np.arange(90) % 3)
    folds = list(inner_folds(train, np.random.default_rng(0)))
    assert sorted(image for _, check in folds for image in check.images) == list(range(0, 90, 3))
    for fit, check in folds:
        assert set(fit.versions) == {0, 1, 2}
        assert not set(fit.groups) & set(check.groups)


def test_inner_scores_are_at_chance_on_groups_that_look_alike_and_have_random_labels():
    rng, groups = np.random.default_rng(0), np.arange(600) // 4
    pixels = rng.integers(0, 250, (150, 4, 4))[groups] + rng.integers(0, 3, (600, 4, 4))
    train = harness.Training.of(pixels.astype(np.uint8), rng.permutation(150)[groups] % 2, groups)
    context = harness.Context()
    harness.tune(Neighbours, k=[1, 3]).fit(train, context)
    assert context.log.tables[TABLE]["inner_balanced_accuracy"] == pytest.approx(
        [0.5] * 2, abs=0.11
    )


def test_a_candidate_that_diverges_loses():
    context = harness.Context()
    harness.tune(Neighbours, k=[0, 1]).fit(noisy(), context)
    assert context.log.tables[TABLE]["inner_balanced_accuracy"][0] is None
    assert context.log.notes["tuned.k"] == "1"
    with pytest.raises(FloatingPointError, match="each of k=0; k=-1"):
        harness.tune(Neighbours, k=[0, -1]).fit(noisy(), context)


def test_too_few_groups_are_refused():
    with pytest.raises(harness.Inapplicable, match="two or more groups"):
        harness.tune(Neighbours, k=[1, 2]).fit(noisy(groups=4), harness.Context())


def test_the_cost_counts_every_inner_fit():
    workload = harness.Workload(90, 10, 90, 1, 2, 2, 3)
    cost = harness.tune(Neighbours, k=[1, 5]).cost(workload)
    assert (cost.seconds, cost.memory) == (3 * (1 + 5) * 60 + 5 * 90, 5)
    with pytest.raises(harness.Inapplicable, match="with k=70, there are too few"):
        harness.tune(Neighbours, k=[1, 70]).cost(workload)


@pytest.mark.parametrize("state", ["arrays", "object"])
def test_the_chosen_fit_is_saved(tmp_path, state):
    train, context = noisy(), harness.Context(seed=3)
    method = harness.tune(Neighbours(state=state), k=[1, 15])
    fitted = method.fit(train, context)
    saved = save_state(tmp_path, method.dump(fitted))
    assert saved.pickled == (state == "object")
    restored = method.restore(load_state(tmp_path, saved, type(method)), context)
    assert restored.candidate == 1
    assert np.array_equal(*(method.score(f, train.samples, context) for f in (fitted, restored)))


def test_every_hook_that_takes_a_fit_is_passed_on():
    hooks = inspect.getmembers(harness.Method, inspect.isfunction)
    taking = {name for name, hook in hooks if "fitted" in inspect.signature(hook).parameters}
    assert {"score", "embed_samples"} <= taking <= vars(Tuned).keys()


def test_every_way_to_write_it_gives_one_method():
    ways = [
        "lbp-svm:select=fusion,keep=tune(5|auto)",
        "lbp-svm: select=fusion, Keep = Tune( 5, auto, 5 )",
        {"name": "lbp-svm", "select": "fusion", "keep": {"tune": [5, "auto"]}},
        harness.tune(LbpSvm(select="fusion"), keep=(5, "auto")),
    ]
    methods = [method for way in ways for method in built(way)]
    assert [label_of(method) for method in methods] == [ways[0]] * 4
    assert len({Shipped.of(method).key for method in methods}) == 1
    assert is_builtin(type(methods[0]))


def test_it_keeps_what_the_method_declares():
    [method] = built("printer-cnn:augment=jpeg,rate=tune(0.1|0.2)")
    shipped = Shipped.of(method).load()
    assert (shipped.name, shipped.kind, shipped.uses_colour) == ("printer-cnn", "model", True)
    assert [(c.augmented_with(), c.rate) for c in shipped.candidates()] == [
        ("jpeg", 0.1),
        ("jpeg", 0.2),
    ]
    assert shipped.augmented_with() == "jpeg"


def test_a_sweep_beside_it_stays_a_sweep():
    spec = {"name": "lbp-svm", "tune": {"tune": [True, False]}, "keep": [3, 4]}
    assert [label_of(each) for each in built(spec)] == [
        f"lbp-svm:tune=tune(true|false),keep={keep}" for keep in (3, 4)
    ]


def test_the_key_covers_the_values_and_the_methods_own_code():
    class Edited(Neighbours):
        def embed_samples(self, fitted, samples, context):
            return None

    Edited.__name__ = Neighbours.__name__
    methods = [
        harness.tune(cls, k=values) for cls in (Neighbours, Edited) for values in ([1, 2], [1, 3])
    ]
    assert len({Shipped.of(method).key for method in [*methods, Neighbours()]}) == 5
    assert plugin_digest(type(methods[0])) == plugin_digest(Neighbours)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("lbp-svm:keep=tune()", "some values"),
        ("lbp-svm:keep=tune(3|3)", "two or more different"),
        ("lbp-svm:keep=tune(3|-1)", "keep=-1"),
        ("printer-cnn:weight_decay=tune(0,1|0,5)", "weight_decay=0,1"),
        ("lbp-svm:kep=tune(3|4)", "Did you mean 'keep'"),
        ("lbp-svm:augment=tune(jpeg|blur)", "augment cannot be tuned"),
        ("age-cnn:branches=tune(multi|single)", "different forms"),
        ({"name": "printer-cnn", "tune": {"rate": [1, 2]}}, r"rate: \{tune:"),
        ({"name": "lbp-svm", "keep": {"tune": list(range(1, 300))}}, "more than 200"),
    ],
)
def test_what_cannot_be_tuned_is_refused(spec, message):
    with pytest.raises(harness.InputError, match=message):
        built(spec)


def test_a_patcher_cannot_be_tuned():
    with pytest.raises(harness.InputError, match="only a method's parameters"):
        built("tiles:size=tune(32|64)", "patcher")
