from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OutputCodeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import harness
from support.tables import Table, blobs, fit_table


def test_the_state_saves_without_pickle_and_a_row_ignores_its_batch(tmp_path):
    x, labels = blobs(200, 8, 3)
    method = Table(select="fusion", keep=5)
    fitted, _, score = fit_table(method, x, labels)
    np.savez(tmp_path / "state.npz", **method.dump(fitted))
    loaded = dict(np.load(tmp_path / "state.npz", allow_pickle=False))
    again = method.score(loaded, harness.Samples.of(x[:, None]), harness.Context())
    np.testing.assert_array_equal(again, score(x))
    np.testing.assert_array_equal(fit_table(method, x, labels)[2](x), again)
    np.testing.assert_allclose(score(x[7:8]), again[7:8], atol=1e-10)


def test_units_and_constant_features_change_nothing():
    x, labels = blobs(200, 4, 3)
    wobble = 0.1 + np.spacing(0.1) * labels
    changed = np.column_stack([x * [1e-9, 1, 1e15, 3] + [0, 1e4, 0, 0], np.zeros(200), wobble])
    _, log, score = fit_table(Table(tune=False), changed, labels)
    changed[:, 4] = 1e6
    assert log.notes["features"] == 4
    expected = fit_table(Table(tune=False), x, labels)[2](x)
    np.testing.assert_allclose(score(changed), expected, atol=0.01)


@pytest.mark.parametrize("select", ["none", "fusion"])
def test_blank_data_gives_every_sample_the_same_finite_scores(select):
    x = np.zeros((30, 3), np.uint8)
    scores = fit_table(Table(select=select), x, np.arange(30) % 3)[2](x)
    assert np.isfinite(scores).all()
    assert (scores == scores[0]).all()


def test_one_sample_a_class_is_enough():
    assert fit_table(Table(), np.eye(3), np.arange(3))[2](np.eye(3)).argmax(1).tolist() == [0, 1, 2]


def test_only_the_plugins_own_parameters_key_the_cache():
    class Scaled(Table):
        factor: int = 1

    keys = []

    def cache(samples, extract, key):
        keys.append(key)
        return extract(samples.pixels())

    x, labels = blobs(30, 3, 2)
    train = harness.Training.of(x[:, None], labels)
    train = replace(train, samples=replace(train.samples, _cache=cache))
    for method in Scaled(), Scaled(tune=False, select="fusion", keep=2), Scaled(factor=2):
        method.fit(train, harness.Context())
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x[:, 0], r"shape \(20,\).*shape \(20, features\)"),
        (lambda x: x[1:], r"shape \(19, 2\)"),
        (lambda x: x * 1j, "real numbers"),
        (lambda x: x[:, :1], "1 features, but `feature_names` has 2"),
        (lambda x: x * [1, np.nan], "NaN or infinity for feature second"),
    ],
)
def test_a_faulty_extractor_is_told_what_to_fix(spoil, message):
    class Faulty(Table):
        def extract(self, patches):
            return spoil(patches[:, 0])

        def feature_names(self):
            return ["first", "second"]

    with pytest.raises(harness.InputError, match=message):
        fit_table(Faulty(), *blobs(20, 2, 2))


def test_another_number_of_features_at_test_time_is_refused():
    x, labels = blobs(20, 3, 2)
    with pytest.raises(harness.InputError, match="fitted on 3 features"):
        fit_table(Table(), x, labels)[2](x[:, :2])


def using(estimator, **parameters):
    class Other(Table):
        def classifier(self, seed):
            return estimator

    return Other(**parameters)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        KNeighborsClassifier(),
        RidgeClassifier(),
        OutputCodeClassifier(RidgeClassifier(), code_size=6, random_state=0),
    ],
    ids=["probabilities", "decision values", "labels only"],
)
def test_any_classifier_replaces_the_svm(estimator, classes):
    x, labels = blobs(90, 8, classes, spread=5)
    method = using(estimator, select="fusion")
    scores = fit_table(method, x, labels)[2](x)
    assert scores.shape == (90, classes)
    assert np.mean(scores.argmax(axis=1) == labels) > 0.9
    assert "SVM" not in method.score_meaning


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        LogisticRegression(class_weight="balanced"),
        make_pipeline(MinMaxScaler(), LogisticRegression()),
    ],
)
def test_a_classifier_gets_balanced_classes_exactly_once(estimator):
    x, labels = np.random.default_rng(0).normal(size=(1000, 1)), np.repeat([0, 1], [900, 100])
    assert fit_table(using(estimator), x, labels)[2](x)[:, 1].mean() == pytest.approx(0.5, abs=0.02)


def test_the_plan_refuses_small_patches_and_bounds_memory():
    class Wide(Table):
        min_size = 5

    workload = harness.Workload(115_200, 28_800, 115_200, 1, height=5, width=9, classes=12)
    assert Wide().cost(workload).memory < 2 << 30
    with pytest.raises(harness.Inapplicable, match="at least 5 px"):
        Wide().cost(replace(workload, height=4))
