"""Roughly what a fold of the feature kit takes on one core."""

import numpy as np

from harness.core.method import Workload
from harness.kits.features import inner, nystroem


def selection_seconds(features: int, by_trace: bool) -> float:
    """One run of the five searches. A scorer fits a few classifiers for each subset it meets."""
    return 2e-4 * features + 2e-9 * features**3 if by_trace else 0.2 * features**2


def selection_memory(features: int) -> int:
    """A few copies of the features' scatter matrix."""
    return 32 * features**2


def seconds(workload: Workload, features: int, tune: bool) -> float:
    """Standardising, tuning, fitting and scoring."""
    n, k = workload.train_samples, workload.classes
    entry = 2e-9 + 1.5e-11 * features
    tuned = min(n, k * inner.quota(k))
    total = 0.005 + 2e-8 * n * features
    if tune:
        total += 4e-4 * k**2 + tuned**2 * (entry + 1e-7)
    if nystroem.needed(counts := _counts(workload)):
        size = nystroem.landmarks(counts)
        total += n * (k - 1) * size * (entry + 4e-11 * size)
        n = nystroem.CANDIDATES
    return total + (2 * n + workload.test_samples) * n * entry


def memory(workload: Workload, features: int) -> int:
    """Peak bytes: the tuning matrices, two classes' kernel, and a few copies of the features."""
    counts = _counts(workload)
    pair_rows = 2 * int(counts[0])
    kernel = 5 * pair_rows**2
    if nystroem.needed(counts):
        kernel = 4 * pair_rows * nystroem.landmarks(counts) + (300 << 20)
    return (150 << 20) + kernel + 24 * workload.train_samples * features


def _counts(workload: Workload) -> np.ndarray:
    classes = max(workload.classes, 2)
    return np.full(classes, workload.train_samples // classes)
