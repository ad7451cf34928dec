"""A model's folder.

model.json    what it is, what it was trained on, its validation, and its plain numbers and strings
fitted.npz    its arrays; or fitted.pkl, for a plugin whose state is not a dict of arrays
space.npz     where the classes lie among the method's embeddings
likeness.npz  measurements of the training images, with which a questioned one is compared
degraded.npz  the same of their degraded copies, for a method with `augment`
seen.npy      the SHA-256 of each training image
code/         the plugin files that it needs, if any
MLmodel       makes the folder an MLflow model
"""

import hashlib
import json
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import numpy as np
from pydantic import BaseModel

from harness.core.channel import Channel
from harness.core.component import Component
from harness.core.digest import short
from harness.core.errors import InputError
from harness.core.records import Part
from harness.registry.fingerprint import code_digest, fingerprint
from harness.registry.sources import Source
from harness.store.results import DAMAGE
from harness.store.validation import Validation

T = TypeVar("T")
FORMAT = 3
SPACE, LIKENESS, DEGRADED = "space.npz", "likeness.npz", "degraded.npz"
DIGESTED = ("model.json", "fitted.npz", "fitted.pkl", SPACE, LIKENESS, DEGRADED, "seen.npy")
FORMAT_1 = (
    "The model was saved by an earlier release, without thresholds or likelihood ratios, and only "
    "gives the nearest class. Train it again."
)
FORMAT_2 = "The model's ratios for pairs were calibrated on an earlier similarity. Train it again."


class State(BaseModel):
    """How the fitted state was saved, and its plain numbers and strings."""

    pickled: bool = False
    values: dict[str, bool | int | float | str | None] = {}


class Card(BaseModel):
    """The content of model.json."""

    format: int = FORMAT
    dataset: str
    dataset_digest: str
    simulated: bool
    classes: list[str]
    ordered: bool
    channel: Channel
    bits: int
    seed: int
    patcher: Part | None
    """None: whole images. For both parts, `code` is `plugin_digest`."""
    method: Part
    image_size: tuple[int, int] | None
    """The (height, width) that every image must have, for a position-bound method."""
    patch_size: tuple[int, int] | None
    """The same for every patch, for a network."""
    samples: tuple[int, int] | None = None
    """The samples of a training image: usually at least the first number, at most the second."""
    plugin_files: list[str] = []
    plugin_code: list[str] = []
    """The `plugin_code_digest` of the method and of the patcher."""
    validation: Validation = Validation()
    environment: dict[str, str] = {}
    state: State = State()


def is_builtin(cls: type[Component]) -> bool:
    return cls.__module__.startswith("harness_plugins.")


def plugin_digest(cls: type[Component]) -> str:
    """Of a plugin's own files. Built-ins have none: their models open in every later release."""
    return "" if is_builtin(cls) else short(sorted(source.text for source in _own_sources(cls)))


def plugin_code_digest(cls: type[Component]) -> str:
    """The same without comments and docstrings. It can differ between versions of Python."""
    if is_builtin(cls):
        return ""
    return short(cls.name, sorted(code_digest([source]) for source in _own_sources(cls)))


def model_digest(folder: Path, card: Card) -> str:
    """The SHA-256 of the model's files one after another, then of those among its parameters."""
    parts = [part for part in (card.method, card.patcher) if part]
    copied = [path for part in parts for path in sorted(folder.glob(f"{part.name}-*"))]
    hashed = hashlib.sha256()
    for entry in [*(folder / name for name in DIGESTED), *copied]:
        for path in filter(Path.is_file, [entry, *sorted(entry.rglob("*"))]):
            hashed.update(path.read_bytes())
    return hashed.hexdigest()


def save_arrays(folder: Path, name: str, arrays: dict[str, Any]) -> None:
    np.savez(folder / name, **arrays)


def load_arrays(folder: Path, name: str, record: Callable[..., T]) -> T:
    """The record whose fields were saved as these arrays."""
    try:
        with np.load(folder / name, allow_pickle=False) as archive:
            return record(**archive)
    except DAMAGE as error:
        raise InputError(f"{folder / name} is damaged: {error}. Train it again.") from None


def save_state(folder: Path, dumped: Any) -> State:
    if not (isinstance(dumped, dict) and all(map(_is_plain, dumped.items()))):
        (folder / "fitted.pkl").write_bytes(cloudpickle.dumps(dumped))
        return State(pickled=True)
    values = {k: v for k, v in dumped.items() if not isinstance(v, np.ndarray | np.generic)}
    # Prefixed, since a key such as `file` would be taken for an argument.
    np.savez(folder / "fitted.npz", **{f"_{k}": v for k, v in dumped.items() if k not in values})
    return State(values=values)


def save_card(folder: Path, card: Card) -> None:
    (folder / "model.json").write_text(card.model_dump_json(indent=1), encoding="utf-8")


def load_card(folder: Path) -> Card:
    path = folder / "model.json"
    if not path.is_file():
        raise InputError(
            f"{folder} is not a model: it has no model.json. `harness train` makes one."
        )
    try:
        if (version := _Stamp.model_validate_json(path.read_bytes()).format) > FORMAT:
            raise InputError(
                f"{folder} has format {version}, and this release reads formats up to {FORMAT}. "
                "Upgrade forensic-harness."
            )
        content = json.loads(path.read_bytes())
        if version == 1:
            # Its error rate took every image to be from a known class, so it is not quoted.
            content["validation"] = Validation(why_no_naming=FORMAT_1, why_no_matching=FORMAT_1)
        if version == 2 and content["validation"].get("matching"):
            content["validation"] |= {"matching": None, "why_no_matching": FORMAT_2}
        return Card.model_validate(content)
    except DAMAGE as error:
        raise InputError(f"{path} is damaged: {error}") from None


def load_state(folder: Path, state: State, cls: type[Component]) -> Any:
    if state.pickled and is_builtin(cls):
        raise InputError(
            f"{folder} asks to load a pickle, which {cls.name} never saves. It is not opened."
        )
    try:
        if state.pickled:
            return pickle.loads((folder / "fitted.pkl").read_bytes())
        with np.load(folder / "fitted.npz", allow_pickle=False) as archive:
            return {key[1:]: array[()] for key, array in archive.items()} | state.values
    except (*DAMAGE, pickle.UnpicklingError) as error:
        raise InputError(f"The model in {folder} is damaged: {error}") from None


def load_seen(folder: Path) -> set[bytes]:
    """The pixel hashes of the training images."""
    try:
        return {hashed.tobytes() for hashed in np.load(folder / "seen.npy")}
    except DAMAGE as error:
        raise InputError(f"{folder / 'seen.npy'} is damaged: {error}. Train it again.") from None


class _Stamp(BaseModel):
    format: int


def _own_sources(cls: type[Component]) -> list[Source]:
    return [s for s in fingerprint(cls)[1] if not s.module.startswith(("harness.", "harness_plug"))]


def _is_plain(item: tuple[Any, Any]) -> bool:
    key, value = item
    if isinstance(value, np.ndarray | np.generic):
        return isinstance(key, str) and not value.dtype.hasobject
    finite = isinstance(value, float) and bool(np.isfinite(value))
    return isinstance(key, str) and (finite or isinstance(value, int | str | None))
