"""Standardisation, learned on the training side."""

from typing import Any

import numpy as np

_ROWS = 4096


def fit(features: np.ndarray) -> dict[str, Any]:
    """The `columns` that vary, with their `mean` and `scale`."""
    low, high = features.min(axis=0), features.max(axis=0)
    # Standardising would blow a constant's rounding error up to the size of a real feature.
    noise = 4 * np.finfo(features.dtype).eps * np.maximum(abs(low), abs(high))
    mean = features.mean(axis=0, dtype=np.float64)
    square = np.zeros(len(mean))
    for at in range(0, len(features), _ROWS):
        square += np.square(features[at : at + _ROWS] - mean).sum(axis=0)
    columns = np.flatnonzero((high - low > noise) & (square > 0))
    scale = np.sqrt(square / len(features))
    return {"columns": columns, "mean": mean[columns], "scale": scale[columns]}


def apply(state: dict[str, Any], features: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """The kept columns, standardised, without a second full-size copy."""
    result: np.ndarray = np.empty((len(features), len(state["columns"])), dtype)
    for at in range(0, len(features), _ROWS):
        block = features[at : at + _ROWS].take(state["columns"], axis=1)
        result[at : at + _ROWS] = (block - state["mean"]) / state["scale"]
    return result
