"""A record as one npz file."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.files import atomic
from harness.core.records import Catalogue, Fold

INNER_ARRAY = "\0array"
"""Stands in the JSON for an array that is not one of the record's own fields."""


def save_record(path: Path, record: Fold | Catalogue, **more: str) -> None:
    """Arrays as themselves and the rest as JSON, in a zip whose checksums reveal damage."""
    values = {field.name: getattr(record, field.name) for field in fields(record)} | more
    arrays: dict[str, Any] = {k: v for k, v in values.items() if isinstance(v, np.ndarray)}

    def plain(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return vars(value)
        name = f"inner_{len(arrays)}"
        arrays[name] = value
        return {INNER_ARRAY: name}

    rest = json.dumps({k: v for k, v in values.items() if k not in arrays}, default=plain)
    with atomic(path) as stream:
        np.savez_compressed(stream, json=np.frombuffer(rest.encode(), np.uint8), **arrays)


def load_values(path: Path) -> dict[str, Any]:
    with np.load(path) as archive:
        arrays = dict(archive)

    def restored(values: dict[str, Any]) -> Any:
        return arrays.pop(values[INNER_ARRAY]) if INNER_ARRAY in values else values

    values = json.loads(arrays.pop("json").tobytes(), object_hook=restored)
    return values | arrays
