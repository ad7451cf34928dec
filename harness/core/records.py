"""The records that a run stores, and that tracking and analysis read."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from harness.core.channel import Channel
from harness.core.digest import short
from harness.core.method import Log

Status = Literal["complete", "incomplete", "stopped early", "not reached"]


@dataclass(frozen=True)
class Catalogue:
    """The images of a dataset, without their pixels. Each array has one entry an image."""

    digest: str
    """SHA-256 over every image's name, pixels, label and group."""
    names: np.ndarray
    labels: np.ndarray
    """Indices into `classes`."""
    groups: np.ndarray
    """Indices into `group_names`."""
    classes: tuple[str, ...]
    group_names: tuple[str, ...]
    ordered: bool
    """True when `classes` runs from earliest to latest."""
    preview: np.ndarray
    """The first image, shrunk to `uint8` for drawing on."""
    preview_shape: tuple[int, int]
    """That image's real (height, width)."""
    columns: dict[str, list[str]] = field(default_factory=dict)
    """The manifest's further columns, with a value for each image. They are not in the digest."""
    former_digests: tuple[str, ...] = ()
    """Those that release 0.2.0 gave the same images, which depended on where they lay."""

    def groups_per_class(self, images: np.ndarray) -> np.ndarray:
        """Among these images, given as indices or as a mask."""
        pairs = np.column_stack([self.labels[images], self.groups[images]])
        return np.bincount(np.unique(pairs, axis=0)[:, 0], minlength=len(self.classes))


@dataclass(frozen=True)
class Split:
    """Indices of images. `repeat` and `fold` count from 1."""

    repeat: int
    fold: int
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    quota: tuple[int, int] | None = None
    """For a hold-out: how many training and test samples a class to draw from those images."""
    further_tests: dict[str, np.ndarray] = field(default_factory=dict)
    """For `--across`: the test images with each value of the column."""

    @cached_property
    def digest(self) -> str:
        further = self.further_tests.items()
        return short(self.train, self.validation, self.test, self.quota, *further)


@dataclass(frozen=True)
class Condition:
    """Another way in which a fold is scored, beside the usual one."""

    name: str
    """Such as `jpeg:quality=75`, `groups=4`, or a value of the column of `--across`."""
    kind: Literal["degradation", "curve", "across"]
    axis: str
    """What varies among conditions of one series: `jpeg quality`, `groups`, or the column."""
    level: float | None = None


class Part(BaseModel):
    """A dataset, patcher or method as it was run."""

    model_config = ConfigDict(frozen=True)

    label: str
    """As it is written on the command line: `tiles:size=128`."""
    name: str
    params: dict[str, Any] = {}
    """Every parameter, defaults included."""
    code: str = ""
    """The digest of the code that computes it, and of any file among its parameters."""


WHOLE = Part(label="whole", name="whole")
"""Stands for the patcher of a method that reads whole images."""


class ProtocolRecord(BaseModel):
    """A protocol as it was run. Its own settings, such as `folds`, are further attributes."""

    model_config = ConfigDict(frozen=True, extra="allow")

    kind: str
    label: str
    """In words, without the repeats: `5-fold, balanced`."""
    repeats: int
    per_repeat: int
    validation: float
    balance: bool
    grouped: bool

    @property
    def settings(self) -> dict[str, Any]:
        """All that was chosen, except the number of repeats."""
        return self.model_dump(exclude={"label", "repeats", "per_repeat"})

    def __str__(self) -> str:
        return f"{self.repeats} x {self.label}"


class Setup(BaseModel):
    """One configuration: everything that its folds share."""

    model_config = ConfigDict(frozen=True)

    format: int = 2
    """Of the release that stored it."""
    key: str
    """Covers all that decides a score, except the number of repeats."""
    identity: str
    """Covers what was asked for. A new `key` for one identity supersedes the old."""
    dataset: Part
    patcher: Part
    method: Part
    family: Literal["cnn", "baseline", "control"]
    dataset_digest: str
    simulated: bool
    grouping: str
    """In words, such as "column 'group'" or "each image is its own group"."""
    group_by: str | None = None
    """As it was asked for. `grouping` says what came of it."""
    label_by: str | None = None
    channel: Channel
    """What the method was given: `grey` if colour was asked for and it takes none."""
    colour_digest: str = ""
    """Of the colour pixels, if it got them. `dataset_digest` then covers their grey."""
    protocol: ProtocolRecord
    seed: int
    device: str
    """`cpu` or `cuda`."""
    precision: str
    core_code: str = ""
    """The digest of the core's code that cuts, seeds, fits and scores."""
    command: str
    """A command line that repeats the run."""
    created: float
    boxes: list[tuple[int, int, int, int, int]] = []
    """(top, left, height, width, slot) of the patches on the catalogue's preview image."""
    display_name: str | None = None
    """The method's name in tables and figures. It is in no key. None: none was given."""

    @property
    def colour_mark(self) -> str:
        """Follows the method's name, to tell its colour result from its grey one."""
        return " (colour)" if self.channel == "colour" else ""

    @property
    def title(self) -> str:
        method = self.method.label + self.colour_mark
        return f"{self.dataset.label} | {self.patcher.label} | {method}"


@dataclass(frozen=True)
class Fold:
    """A finished fold. `repeat` and `fold` count from 1."""

    repeat: int
    fold: int
    split: str
    """Its `Split.digest`."""
    tested: np.ndarray
    """Indices into the catalogue."""
    scores: np.ndarray
    """(tested images, classes): the mean of each image's sample scores."""
    sample_accuracy: float
    train_images: int
    train_samples: int
    test_samples: int
    fit_seconds: float
    score_seconds: float
    finished: float
    """Seconds since the epoch."""
    log: Log
    environment: dict[str, str]
    """Library versions, hardware and threads of the worker."""
    converted_split: str = ""
    """For a fold of format 1, whose `split` was digested in another way: today's digest."""
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    """Whatever else the protocol needs, each with a row for each image of `tested`."""
    condition: Condition | None = None
    further: tuple["Fold", ...] = ()
    """The same fold under each further condition."""

    def pairs_with(self, other: "Fold") -> bool:
        """Whether two folds on one dataset divide it in the same way."""
        return (self.converted_split or self.split) == (other.converted_split or other.split)


@dataclass(frozen=True)
class Failure:
    """The last attempt at a fold, which gave no score. The next run tries it again."""

    repeat: int
    fold: int
    error: str
    details: str
    """The traceback, if there was one."""
    finished: float


@dataclass(frozen=True)
class Audit:
    """A configuration's latest audit."""

    rows: list[dict[str, Any]]
    """One for each check, as `harness audit --format json` prints them."""
    evidence: bytes = b""
    """The evidence maps as a PNG. Release 0.2.0 drew none."""


@dataclass(frozen=True)
class Result:
    """A configuration with the folds that it has so far, in order."""

    setup: Setup
    catalogue: Catalogue
    folds: tuple[Fold, ...]
    failures: tuple[Failure, ...] = ()
    stopped: bool = False
    """True when a run under a budget stopped it because it was clearly behind."""
    audit: Audit | None = None
    condition: Condition | None = None
    """None for the result on the unaltered test side."""

    @property
    def folds_expected(self) -> int:
        return self.setup.protocol.repeats * self.setup.protocol.per_repeat

    @property
    def complete(self) -> bool:
        return len(self.folds) == self.folds_expected

    @property
    def status(self) -> Status:
        if self.complete:
            return "complete"
        if not self.folds and not self.failures:
            return "not reached"
        return "stopped early" if self.stopped else "incomplete"

    def conditions(self) -> list[Self]:
        """The result under each further condition that any of its folds has."""
        folds: dict[Condition | None, list[Fold]] = {}
        for fold in self.folds:
            for each in fold.further:
                folds.setdefault(each.condition, []).append(each)
        return [
            replace(self, folds=tuple(found), audit=None, condition=condition)
            for condition, found in folds.items()
        ]

    def first(self, repeats: int) -> Self:
        """The same result, as if only this many repeats had been asked for."""
        protocol = self.setup.protocol.model_copy(update={"repeats": repeats})
        return replace(
            self,
            setup=self.setup.model_copy(update={"protocol": protocol}),
            folds=tuple(f for f in self.folds if f.repeat <= repeats),
            failures=tuple(f for f in self.failures if f.repeat <= repeats),
        )
