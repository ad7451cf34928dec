"""Stable digests of plain data, for keys and seeds."""

import hashlib
import json
from typing import Any

import numpy as np


def digest(*parts: Any) -> str:
    """SHA-256 of JSON-like values, bytes and arrays: the same on every machine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=_binary).encode()).hexdigest()


def short(*parts: Any) -> str:
    return digest(*parts)[:24]


def seed_of(*coordinates: Any) -> int:
    """A seed that follows from what a job is, and never from when or where it runs."""
    return int(digest(*coordinates)[:8], 16) >> 1


def rng_of(*coordinates: Any) -> np.random.Generator:
    return np.random.default_rng(seed_of(*coordinates))


def _binary(value: bytes | np.ndarray) -> Any:
    if isinstance(value, np.ndarray):
        return [value.dtype.str, value.shape, value.tobytes()]
    return hashlib.sha256(value).hexdigest()
