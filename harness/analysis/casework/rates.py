"""What the calibrations share: rates with intervals, and the record of a likelihood ratio."""

from dataclasses import asdict

import numpy as np

from harness.analysis.inference import balanced_accuracy_interval
from harness.core.records import Result
from harness.evaluation.likelihood_ratio import Calibration
from harness.store.validation import Basis, Rate, Ratios

QUANTILES = (np.arange(200) + 0.5) / 200


def rate_of(
    events: np.ndarray, labels: np.ndarray, *units: np.ndarray, folds: np.ndarray | None = None
) -> Rate:
    """The share of trials with the event, each label weighted equally.

    Each of `units` divides the trials into independent ones, such as groups or devices. The
    interval spans those of all of them. With `folds`, it also allows for how their fits differ.
    """
    intervals = [balanced_accuracy_interval(events, labels, each, folds) for each in units]
    low, high = min(each.low for each in intervals), max(each.high for each in intervals)
    return Rate(value=intervals[0].mean, low=low, high=high)


def basis_of(result: Result, images: np.ndarray) -> Basis:
    groups = len(np.unique(result.catalogue.groups[images]))
    return Basis(protocol=str(result.setup.protocol), images=len(np.unique(images)), groups=groups)


def ratios_of(
    calibration: Calibration, scores: np.ndarray, first: np.ndarray, weights: np.ndarray
) -> Ratios:
    """`first` is true for the validation scores under the first hypothesis."""

    def quantiles(kept: np.ndarray) -> list[float]:
        found = np.quantile(scores[kept], QUANTILES, weights=weights[kept], method="inverted_cdf")
        return found.tolist()

    return Ratios(**asdict(calibration), first=quantiles(first), second=quantiles(~first))


def log10_lr(ratios: Ratios, scores: np.ndarray) -> np.ndarray:
    return Calibration(**ratios.model_dump(exclude={"first", "second"})).log10_lr(scores)
