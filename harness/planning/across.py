"""From `--across` or `--test-data` to one protocol for each training condition."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from harness.core.errors import InputError, bullets
from harness.core.records import Catalogue
from harness.core.spelling import folded, tidy
from harness.core.text import counted
from harness.data.folders import split_role
from harness.data.second_set import SIDE
from harness.data.selecting import lacking, values_by
from harness.planning.dataset import LoadedDataset
from harness.planning.grid.schema import Grid
from harness.protocols.across import Across
from harness.protocols.k_fold import KFold

MOST_VALUES = 20


def by_training_condition(data: LoadedDataset, grid: Grid) -> list[LoadedDataset]:
    """The dataset with each protocol that it is run under. Without those options, it is one."""
    if grid.across is None and grid.test_data is None:
        return [data]
    usual = grid.chosen_protocol()
    if grid.across is not None and grid.test_data is not None:
        raise InputError("Give --across or --test-data, not both: each chooses the test side.")
    if not isinstance(usual, KFold) or usual.kind != KFold.kind:
        raise InputError(
            f"--across and --test-data choose the test side themselves, so they cannot be "
            f"combined with the protocol {usual.kind}."
        )
    column, catalogue = _column(data, grid.across or SIDE)
    found = []
    for settings in _sides(catalogue, column, usual.folds):
        chosen = {key: getattr(usual, key) for key in usual.model_fields_set} | settings
        # Repeating a single split would only change the seed of the fit.
        repeats = 1 if settings["folds"] == 1 else usual.repeats
        protocol = Across(column=column, **{"repeats": repeats} | chosen)
        protocol._test_name, protocol._asked_folds = grid.test_data or "", usual.folds
        notes = _notes(catalogue, protocol)
        found.append(replace(data, catalogue=catalogue, protocol=protocol, notes=notes))
    return found


def _column(data: LoadedDataset, asked: str) -> tuple[str, Catalogue]:
    """Its name, or the pattern, and the catalogue with one spelling for each of its values."""
    catalogue = data.catalogue
    values, source = values_by(data.listing.records, "--across", asked)
    column = source.split("'", 1)[1][:-1] if source.startswith("column") else asked
    written = [tidy(values[record]) for record in data.pixels.records.tolist()]
    if empty := [name for name, value in zip(catalogue.names, written, strict=True) if not value]:
        raise InputError(
            f"--across '{asked}': every image needs a condition, but these {lacking(source)}:"
            + bullets(empty)
        )
    usual: dict[str, str] = {}
    for value, _ in Counter(written).most_common():
        usual.setdefault(folded(value), value)
    if not 2 <= len(usual) <= MOST_VALUES:
        raise InputError(
            f"--across '{asked}' gives {counted(len(usual), 'value')}, and needs from 2 to "
            f"{MOST_VALUES}. Give a column or a pattern for a condition, such as the resolution."
        )
    columns = catalogue.columns | {column: [usual[folded(value)] for value in written]}
    return column, replace(catalogue, columns=columns)


def _sides(catalogue: Catalogue, column: str, folds: int) -> list[dict[str, Any]]:
    """The settings of each protocol."""
    values = np.array(catalogue.columns[column])
    distinct = sorted(set(catalogue.columns[column]), key=lambda value: (len(value), value))
    roles: dict[str | None, list[str]] = {}
    for value in distinct:
        roles.setdefault(split_role(value), []).append(value)
    if "train" in roles and None not in roles:
        tested = roles.pop("test", None) or roles.pop("validation", [])
        if tested:
            training = np.isin(values, roles["train"])
            if absent := _absent(catalogue, training):
                raise InputError(_untrainable(absent, column, roles["train"]))
            single = _shares_few(catalogue, training, np.isin(values, tested), folds)
            sides = {"trained_on": roles["train"], "tested_on": tested}
            more = {"validated_on": roles.get("validation", []), "folds": 1 if single else folds}
            return [sides | more]

    trainable = [value for value in distinct if not _absent(catalogue, values == value)]
    if not trainable:
        absent = _absent(catalogue, values == distinct[0])
        raise InputError(_untrainable(absent, column, distinct[:1]))
    # Folds also give the score on the training condition itself, which the others are judged by.
    enough = all(catalogue.groups_per_class(values == v).min() >= folds for v in trainable)
    apart = all(_shares_few(catalogue, values == v, values != v, folds) for v in trainable)
    single = apart and not enough
    found = []
    for value in trainable:
        others = [other for other in distinct if other != value]
        sides = {"trained_on": [value], "tested_on": others}
        more = {"scored_apart": others if single else distinct, "folds": 1 if single else folds}
        found.append(sides | more)
    return found


def _absent(catalogue: Catalogue, images: np.ndarray) -> list[str]:
    return [catalogue.classes[i] for i in np.setdiff1d(catalogue.labels, catalogue.labels[images])]


def _untrainable(absent: list[str], column: str, values: list[str]) -> str:
    return (
        f"The training side ({column} {', '.join(values)}) has no image of these classes. Remove "
        "them from the test side, or use --protocol open-set to test on unknown devices:"
        + bullets(absent)
    )


def _shares_few(catalogue: Catalogue, training: np.ndarray, tested: np.ndarray, folds: int) -> bool:
    """Whether leaving out the tested groups costs no class more than a fold would."""
    shared = np.isin(catalogue.groups, catalogue.groups[tested])[training]
    labels = catalogue.labels[training]
    return bool((np.bincount(labels, shared) * folds <= np.bincount(labels)).all())


def _notes(catalogue: Catalogue, protocol: Across) -> tuple[str, ...]:
    """What the plan says of images that are not used as the user might expect."""
    values = np.array(catalogue.columns[protocol.column])
    training, tested = (np.isin(values, side) for side in (protocol.trained_on, protocol.tested_on))
    shared = training & np.isin(catalogue.groups, catalogue.groups[tested])
    notes = []
    if shared.any() and protocol.folds == 1:
        notes.append(
            "Left out of training, since their groups are on the test side:"
            + bullets([f"  {name}" for name in catalogue.names[shared]], most=20)
        )
    elif shared.any():
        notes.append(
            f"The two sides share {counted(len(set(catalogue.groups[shared])), 'group')}, so each "
            "fold tests some groups and trains on the others."
        )
    for value in protocol.scored_apart:
        if absent := _absent(catalogue, values == value):
            notes.append(f"{protocol.column} {value} is only tested: it lacks {', '.join(absent)}.")
    if protocol.scored_apart and protocol.folds == 1:
        notes.append("The training condition has too few groups to be tested itself.")
    return tuple(notes)
