"""Any scikit-learn classifier in the SVM's place, and any scorer in the trace's."""

from collections.abc import Callable
from typing import Any

import numpy as np

from harness.core.errors import InputError
from harness.kits.features.inner import InnerFolds


def fit(classifier: Any, x: np.ndarray, labels: np.ndarray) -> Any:
    """Fit a copy, with class-balanced weights if it takes weights and has none of its own."""
    from sklearn.base import clone
    from sklearn.pipeline import Pipeline
    from sklearn.utils.class_weight import compute_sample_weight
    from sklearn.utils.validation import has_fit_parameter

    last = fresh = clone(classifier)
    prefix, weights = "", {}
    while isinstance(last, Pipeline):
        name, last = last.steps[-1]
        prefix += f"{name}__"
    if has_fit_parameter(last, "sample_weight") and getattr(last, "class_weight", None) is None:
        weights[f"{prefix}sample_weight"] = compute_sample_weight("balanced", labels)
    return fresh.fit(x.astype(np.float64), labels, **weights)


def score(classifier: Any, x: np.ndarray) -> np.ndarray:
    """(samples, classes): probabilities, else decision values, else 1 for the predicted class."""
    if hasattr(classifier, "predict_proba"):
        return np.asarray(classifier.predict_proba(x))
    if hasattr(classifier, "decision_function"):
        values = np.asarray(classifier.decision_function(x))
        return values if values.ndim == 2 else np.stack([-values, values], axis=1)
    return (classifier.predict(x)[:, None] == classifier.classes_).astype(np.float64)


def cross_validated(
    classifier: Any, scorer: str, x: np.ndarray, labels: np.ndarray, folds: InnerFolds
) -> Callable[[tuple[int, ...]], float]:
    """A function that gives the scorer's mean over the folds for some columns of `x`."""
    from sklearn.metrics import get_scorer

    measure = get_scorer(scorer)

    def value(columns: tuple[int, ...]) -> float:
        part, values = x[:, columns], []
        for rows, check in folds.splits:
            fitted = fit(classifier, part[rows], labels[rows])
            try:
                values.append(measure(fitted, part[check], labels[check]))
            except (AttributeError, ValueError) as error:
                raise _unsuitable(scorer, str(error)) from error
        if not np.isfinite(values).all():
            raise _unsuitable(scorer, "it is undefined on an inner fold")
        return float(np.mean(values))

    return value


def _unsuitable(scorer: str, cause: str) -> InputError:
    return InputError(
        f"criterion={scorer} does not suit this classifier and data ({cause}). "
        "Use criterion=balanced_accuracy or criterion=trace."
    )


class FunctionCriterion:
    """A search's criterion from any function of the chosen columns."""

    def __init__(self, value_of: Callable[[tuple[int, ...]], float], features: int) -> None:
        self._value_of = value_of
        self.chosen = np.zeros(features, bool)
        self.value = -np.inf

    def best(self, add: bool, barred: int = -1) -> tuple[int, float]:
        options = [f for f in np.flatnonzero(self.chosen != add).tolist() if f != barred]
        values = [self._after(feature) for feature in options]
        return options[int(np.argmax(values))], max(values)

    def flip(self, feature: int) -> None:
        self.value = self._after(feature)
        self.chosen[feature] ^= True

    def _after(self, feature: int) -> float:
        return self._value_of(tuple(sorted({*np.flatnonzero(self.chosen).tolist()} ^ {feature})))
