"""Shuffling labels in a way that keeps the structure of the groups."""

import numpy as np


def permute(labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Within groups that span classes, and between groups that do not."""
    _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
    spans = np.bincount(groups, labels != labels[firsts][groups]) > 0
    shuffled = np.empty_like(labels)
    by_group = np.argsort(groups, kind="stable")
    shuffled[by_group] = labels[np.lexsort((rng.random(len(labels)), groups))]
    of_group = labels[firsts]
    of_group[~spans] = rng.permutation(of_group[~spans])
    return np.where(spans[groups], shuffled, of_group[groups])
