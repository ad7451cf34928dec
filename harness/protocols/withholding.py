"""What the protocols share that keep whole devices out of training."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from pydantic import Field

from harness.core.dealing import classes_in_turn
from harness.core.digest import rng_of
from harness.core.errors import InputError
from harness.core.records import Catalogue
from harness.protocols.base import Deal, Protocol

LEAST_KNOWN = 2


class Withholding(Protocol):
    """Each fold withholds some groups, as a k-fold does, and some classes as well."""

    withholds_classes = True
    least_withheld: ClassVar[int]
    tests_known: ClassVar[bool]
    """Whether the classes of the training side are tested too."""

    folds: int = Field(5, ge=2, le=1000)
    """Folds a repeat (k-fold, open-set, verification)."""

    @abstractmethod
    def wanted(self, classes: int) -> int:
        """How many of so many classes a fold should withhold."""

    def describe(self) -> str:
        return f"{self.folds}-fold {self.kind}"

    @property
    def per_repeat(self) -> int:
        return self.folds

    def require(self, catalogue: Catalogue, images: np.ndarray) -> None:
        needed, found = LEAST_KNOWN + self.least_withheld, len(catalogue.classes)
        if found < needed:
            raise InputError(
                f"Too few devices for {self.kind}: it needs {needed} classes, {LEAST_KNOWN} to "
                f"train on and {self.least_withheld} to withhold, and the data has {found}. Add "
                "images from more devices, or use --protocol k-fold."
            )
        super().require(catalogue, images)

    def divide(
        self, catalogue: Catalogue, images: np.ndarray, deal: Deal
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        labels, groups = catalogue.labels[images], catalogue.groups[images]
        classes, sides = len(catalogue.classes), deal([1.0] * self.folds)
        count = min(self.wanted(classes), classes - LEAST_KNOWN)
        # The sides are drawn anew for each seed and repeat, and so the classes are too.
        turns = classes_in_turn(classes, count, self.folds, rng_of("withheld", sides))
        divisions = []
        for fold, withheld in enumerate(turns):
            unknown = np.isin(labels, withheld)
            # A group that holds only withheld classes is of no use to training.
            test = (sides == fold) | ~np.isin(groups, groups[~unknown])
            if not self.tests_known:
                test &= unknown
            train = ~unknown & ~np.isin(groups, groups[test])
            divisions.append((images[train], images[test]))
        return divisions
