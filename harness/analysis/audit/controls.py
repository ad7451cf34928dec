"""Simple classifiers that see one shortcut alone, cross-validated on the method's own folds."""

from collections.abc import Callable

import numpy as np

from harness.analysis.audit.content import normalised
from harness.analysis.audit.survey import Survey
from harness.evaluation.decision import correctness

LOW_CONTRAST = 0.06
"""Dust on a sensor and the grain of a wall have less contrast than this, and print has more."""
VISIBLE = 0.75
"""The least difference between classes' mean thumbnails that counts, in units of their contrast.
A bolder stroke stays below it, and another letter or a stamp does not."""

Classifier = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From training features, their labels and test features to a score for each class."""


def shortcut_control(survey: Survey, shortcut: str) -> np.ndarray:
    """Whether a linear discriminant of the shortcut's features names each image correctly."""
    return _cross_validate(survey, survey.measured[shortcut], _discriminant)


def thumbnail_control(survey: Survey) -> np.ndarray:
    """The same for the nearest mean thumbnail, in which only visible differences count."""
    features = normalised(survey.thumbnails, LOW_CONTRAST).reshape(len(survey.images), -1)
    return _cross_validate(survey, features, _nearest_mean)


def _cross_validate(survey: Survey, features: np.ndarray, classify: Classifier) -> np.ndarray:
    scores = np.full((len(features), len(survey.classes)), -1e300)
    for fold in np.unique(survey.folds):
        test = survey.folds == fold
        known, labels = np.unique(survey.labels[~test], return_inverse=True)
        scores[np.ix_(test, known)] = classify(features[~test], labels, features[test])
    return correctness(scores, survey.labels)


def _class_means(train: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.array([train[labels == label].mean(axis=0) for label in np.unique(labels)])


def _discriminant(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    """With a ridge, since a feature is often constant within each class."""
    centre, scale = train.mean(axis=0), train.std(axis=0) + 1e-9
    train, test = (train - centre) / scale, (test - centre) / scale
    means = _class_means(train, labels)
    residuals = train - means[labels]
    covariance = residuals.T @ residuals / len(train) + 0.01 * np.eye(train.shape[1])
    weights = np.linalg.solve(covariance, means.T)
    return test @ weights - (means * weights.T).sum(axis=1) / 2


def _nearest_mean(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    means = _class_means(train, labels)
    visible = np.ptp(means, axis=0) > VISIBLE
    return test[:, visible] @ means[:, visible].T - (means[:, visible] ** 2).sum(axis=1) / 2
