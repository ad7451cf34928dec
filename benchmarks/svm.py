"""The tuned SVM beside `GridSearchCV(SVC())`: the same grid, folds and subsample, on one core."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.rows import Row, timed
from harness import Context, Training
from harness.kits.features import svm, tuning
from harness.kits.features.baseline import fit_svm
from harness.kits.features.inner import InnerFolds

TRAIN, TEST, FEATURES, CLASSES, GROUPS = 6000, 1500, 306, 12, 25


def simulated_features(samples: int, features: int) -> tuple[np.ndarray, np.ndarray]:
    """Standardised, correlated features of overlapping classes, with their labels."""
    rng, hidden = np.random.default_rng(0), 12
    labels = np.arange(samples) % CLASSES
    centres = rng.normal(scale=1.5, size=(CLASSES, 3, hidden))
    causes = centres[labels, rng.integers(3, size=samples)] + rng.normal(size=(samples, hidden))
    x = np.tanh(causes @ rng.normal(scale=0.15, size=(hidden, features)))
    x += rng.normal(scale=0.2, size=x.shape)
    return ((x - x.mean(axis=0)) / x.std(axis=0)).astype(np.float32), labels


def fold_means(predicted: np.ndarray, labels: np.ndarray, folds: InnerFolds) -> np.ndarray:
    """The balanced accuracy at each point of the grid, averaged as `GridSearchCV` does."""
    checks = [check for _, check in folds.splits]
    parts = np.split(predicted.reshape(len(predicted), -1), np.cumsum([*map(len, checks)])[:-1])
    scores = [
        [balanced_accuracy_score(labels[check], point) for point in part.T]
        for check, part in zip(checks, parts, strict=True)
    ]
    return np.mean(scores, axis=0)


def rows() -> Iterator[Row]:
    everything, labels = simulated_features(TRAIN + TEST, FEATURES)
    x, new, y = everything[:TRAIN], everything[TRAIN:], labels[:TRAIN]
    train = Training.of(x[:, None], y, np.arange(TRAIN) * GROUPS // TRAIN)
    folds = InnerFolds.draw(y, train.groups, np.random.default_rng(0))
    log = Context().log

    def ours() -> np.ndarray:
        state = fit_svm(x, train, True, np.random.default_rng(0), log)
        return svm.score(state, new).argmax(axis=1)

    def plain() -> tuple[np.ndarray, np.ndarray]:
        model = SVC(class_weight="balanced")
        grid = {"C": tuning.COSTS, "gamma": tuning.gammas(FEATURES)}
        search = GridSearchCV(
            model, grid, scoring="balanced_accuracy", cv=folds.splits, refit=False
        ).fit(x, y)
        # The product leaves its default only for a clear gain; refit at the same point.
        model.set_params(C=log.notes["C"], gamma=log.notes["gamma"])
        return search.cv_results_["mean_test_score"], model.fit(x, y).predict(new)

    with threadpool_limits(1):
        our_table = fold_means(tuning.predict_grid(x, y, folds), y, folds)
        our_time, our_labels = timed(ours)
        plain_time, (table, plain_labels) = timed(plain, rounds=1)
    # Tied one-vs-one votes are settled by margin here, and by class number there. That moves
    # a score little, except at grid points near chance, where every margin is about zero.
    gaps = np.abs(our_table - table)[table > 3 / CLASSES]
    agrees = gaps.max() < 0.01 and np.mean(our_labels == plain_labels) > 0.99
    yield Row(
        f"tuned SVM, {TRAIN:,} x {FEATURES} simulated, {CLASSES} classes, one core",
        "`GridSearchCV(SVC())`, same grid, folds and subsample",
        plain_time,
        our_time,
        target=5,
        agrees=bool(agrees),
    )
