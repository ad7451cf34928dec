"""Twins are devices of one model. They are much harder to tell apart than devices of two."""

import re
from typing import NamedTuple

import numpy as np

from harness.core.records import Catalogue

NUMBERED = re.compile(r"(.*\S)[-_ #]\d{1,2}")
"""The number must be set off, since `EpsonV39` and `EpsonV55` would be two models."""


class DeviceModels(NamedTuple):
    indices: np.ndarray
    """For each class, a number that it shares with its twins."""
    basis: str
    """Where that comes from, in words."""


def device_models(catalogue: Catalogue) -> DeviceModels:
    """From a manifest column `model` that has one value for each class, else from the names."""
    for name, values in catalogue.columns.items():
        if name.strip().lower() == "model":
            stated = set(zip(catalogue.labels.tolist(), map(_plain, values), strict=True))
            stated = {(label, model) for label, model in stated if model}
            if stated and len(by_label := dict(stated)) == len(stated):
                # A class without a model has no twin.
                models = [by_label.get(i, f" {i}") for i in range(len(catalogue.classes))]
                return DeviceModels(_indices(models), f"the manifest's column '{name}'")
    stems = [m[1] if (m := NUMBERED.fullmatch(c)) else c for c in catalogue.classes]
    basis = "names that differ only in a trailing number; a manifest column 'model' overrides that"
    return DeviceModels(_indices([_plain(stem) for stem in stems]), basis)


def has_twins(catalogue: Catalogue) -> bool:
    """Whether some devices share a model and others do not, so that the two can be shown apart."""
    return 1 < len(np.unique(device_models(catalogue).indices)) < len(catalogue.classes)


def _plain(model: str) -> str:
    return " ".join(model.split()).casefold()


def _indices(models: list[str]) -> np.ndarray:
    return np.unique(models, return_inverse=True)[1]
