"""From samples' scores to an answer for each image. Every command decides through this file.

An image's scores are the mean of its samples' scores, and its answer is the class with the highest.
A tie names no class. In a metric it counts as a guess among the tied classes would on average,
so that the order of the classes cannot favour one of them.
"""

import numpy as np

TIE = -1
ROUNDING = 1e-12
"""Scores this close, relative to their size, differ only by the order in which they were summed."""


def fuse(scores: np.ndarray, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The images, and for each the mean of its samples' scores."""
    tested, owners, counts = np.unique(images, return_inverse=True, return_counts=True)
    sums = np.zeros((len(tested), scores.shape[1]))
    np.add.at(sums, owners, scores)
    return tested, sums / counts[:, None]


def answer_shares(scores: np.ndarray) -> np.ndarray:
    """For each row, 1 at its best class and 0 elsewhere. Tied classes share the 1 equally."""
    highest = scores.max(axis=1, keepdims=True)
    best = scores >= highest - ROUNDING * np.abs(highest)
    return best / best.sum(axis=1, keepdims=True)


def decide(scores: np.ndarray) -> np.ndarray:
    """The class that each row names, or `TIE`."""
    shares = answer_shares(scores)
    return np.where(shares.max(axis=1) == 1, shares.argmax(axis=1), TIE)


def correctness(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each row, 1 if it names its label, 0 if it does not, and its share in a tie."""
    return answer_shares(scores)[np.arange(len(labels)), labels]
