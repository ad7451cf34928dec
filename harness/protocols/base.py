"""What all protocols share: repeats, balancing, the validation share and the checks."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from harness.core.dealing import deal_groups, draw
from harness.core.digest import rng_of
from harness.core.errors import InputError, TooFewGroups, bullets
from harness.core.records import Catalogue, ProtocolRecord, Split

Deal = Callable[[Sequence[float]], np.ndarray]
"""Given the shares of the sides, a side for each image; no group is on two."""


class Protocol(BaseModel):
    """Makes splits and names its metrics. Its fields are the keys of a grid's `protocol`."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    kind: ClassVar[str]
    metrics: ClassVar[tuple[str, ...]] = (
        "balanced_accuracy",
        "accuracy",
        "sample_accuracy",
        "period_error",
        "pair_order",
        "macro_f1",
        "auroc",
    )
    """Names from `harness.evaluation.metrics`. The first one decides the ranking."""
    withholds_classes: ClassVar[bool] = False
    """True when a fold tests classes that its training side lacks."""
    selectable: ClassVar[bool] = True
    """Whether a grid may name it as its protocol's `kind`."""

    repeats: int = Field(5, ge=1, le=1000)
    validation: float = Field(0.0, ge=0, le=0.5)
    """The share of the training side that is withheld from every method, for the curves."""
    balance: bool = False
    """Drop images at random until every class has as many as the smallest."""
    grouped: bool = True
    """False splits at random across groups, to measure how much that inflates a score."""

    @abstractmethod
    def describe(self) -> str:
        """One repeat in a few words, such as "5-fold"."""

    @abstractmethod
    def divide(
        self, catalogue: Catalogue, images: np.ndarray, deal: Deal
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """The training and test images of each fold of one repeat."""

    @property
    def per_repeat(self) -> int:
        """The folds of a repeat, unless the data decides. Each class needs as many groups."""
        return 1

    @property
    def quota(self) -> tuple[int, int] | None:
        """How many training and test samples a class to draw. None takes them all."""
        return None

    def strata(self, catalogue: Catalogue) -> np.ndarray:
        """For each image, what the sides should have equal shares of."""
        return catalogue.labels

    def record(self, per_repeat: int | None = None) -> ProtocolRecord:
        """`per_repeat` is the number of folds that a repeat turned out to have."""
        parts = [self.describe()]
        if self.validation:
            parts.append(f"{self.validation:.0%} validation")
        if self.balance:
            parts.append("balanced")
        if not self.grouped:
            parts.append("UNGROUPED")
        label = ", ".join(parts)
        return ProtocolRecord(
            kind=self.kind, label=label, per_repeat=per_repeat or self.per_repeat, **dict(self)
        )

    def asked_for(self) -> dict[str, Any]:
        """The settings that stay the same when the data changes."""
        return self.record().settings

    def splits(self, catalogue: Catalogue, seed: int) -> list[Split]:
        """A repeat's splits do not depend on how many repeats follow it."""
        if len(catalogue.classes) < 2:
            raise InputError(
                f"There is only the class '{catalogue.classes[0]}', and at least two classes are "
                "needed (a subfolder or a label each)"
            )
        labels, groups = catalogue.labels, catalogue.groups
        images = np.arange(len(labels))
        if self.balance:
            images = draw(images, labels, np.bincount(labels).min(), rng_of(seed, "balance"))
        self.require(catalogue, images)

        def deal(shares: Sequence[float]) -> np.ndarray:
            return deal_groups(self.strata(catalogue)[images], groups[images], shares, rng, earlier)

        splits: list[Split] = []
        earlier: set[bytes] = set()
        for repeat in range(1, self.repeats + 1):
            rng = rng_of(seed, "folds", repeat)
            for fold, (train, test) in enumerate(self.divide(catalogue, images, deal)):
                withheld = np.zeros(len(train), bool)
                if self.validation:
                    shares = [self.validation, 1 - self.validation]
                    inner = rng_of(seed, "validation", repeat, fold)
                    withheld = deal_groups(labels[train], groups[train], shares, inner) == 0
                split = Split(repeat, fold + 1, train[~withheld], train[withheld], test, self.quota)
                self._check(catalogue, split)
                splits.append(split)
        return splits

    def require(self, catalogue: Catalogue, images: np.ndarray) -> None:
        """Refuse data that is too small, before it is divided."""
        needed = max(self.per_repeat, 3 if self.validation else 2)
        found = catalogue.groups_per_class(images)
        if found.min() < needed:
            few = [f"{c}: {n}" for c, n in zip(catalogue.classes, found, strict=True) if n < needed]
            fewer = f", or use --folds {found.min()}" if 2 <= found.min() < self.per_repeat else ""
            if any(name.endswith("#2") for name in catalogue.names):
                fewer += ". A file's pages are one group, so save each document as its own file"
            raise TooFewGroups(
                f"Too few groups for {self.record()}: each class needs {needed}, and related "
                f"images count as one. Add images from more groups{fewer}; `harness inspect` says "
                "where the groups come from, and --group-by changes them. Groups found:"
                + bullets(few)
            )

    def lack(self, catalogue: Catalogue, split: Split) -> str | None:
        """What a fold needs and this one does not have, in words."""
        absent = np.setdiff1d(catalogue.labels, catalogue.labels[split.train])
        if absent.size:
            return f"'{catalogue.classes[absent[0]]}' to train on"
        return None if split.test.size else "test image"

    def _check(self, catalogue: Catalogue, split: Split) -> None:
        where = f"fold {split.fold} of repeat {split.repeat}"
        if np.isin(catalogue.groups[split.test], catalogue.groups[split.train]).any():
            raise RuntimeError(f"the protocol put a group on both sides of {where}")
        if lack := self.lack(catalogue, split):
            remedies = ["Add images from more groups"]
            if self.per_repeat > 2:
                remedies.append("use fewer --folds")
            if self.validation:
                remedies.append("withhold less for validation")
            raise InputError(
                f"Too few groups: {where} would have no {lack}. {', or '.join(remedies)}."
            )
