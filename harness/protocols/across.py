"""Training on images with some values of a column, and testing on those with others."""

from dataclasses import replace
from typing import Any

import numpy as np

from harness.core.errors import InputError
from harness.core.records import Catalogue, Split
from harness.protocols.base import Deal, Protocol


class Across(Protocol):
    """`--across` and `--test-data` choose it, and work out its settings from the data."""

    kind = "across"
    selectable = False

    column: str
    trained_on: list[str]
    tested_on: list[str]
    """Together they are the test side."""
    validated_on: list[str] = []
    scored_apart: list[str] = []
    """The values that each also get a score of their own."""
    folds: int = 1
    """With 1, the test side is whole, and its groups are left out of training."""

    _test_name: str = ""
    """Of a second dataset. It is only shown, so that moving the folder reruns nothing."""
    _asked_folds: int = 1
    """`folds` is this or 1, as the data allows."""

    def describe(self) -> str:
        sides = f"trained on {self.column} {', '.join(self.trained_on)} and tested on "
        sides += ", ".join(self.tested_on) if len(self.tested_on) < 3 else "the others"
        if self._test_name:
            sides = f"tested on {self._test_name}"
        return f"single split, {sides}" if self.folds == 1 else f"{self.folds}-fold, {sides}"

    @property
    def per_repeat(self) -> int:
        return self.folds

    def asked_for(self) -> dict[str, Any]:
        from_data = {"tested_on", "validated_on", "scored_apart"}
        settings = {k: v for k, v in super().asked_for().items() if k not in from_data}
        return settings | {"folds": self._asked_folds}

    def strata(self, catalogue: Catalogue) -> np.ndarray:
        values = np.unique(catalogue.columns[self.column], return_inverse=True)[1]
        return values * len(catalogue.classes) + catalogue.labels

    def divide(
        self, catalogue: Catalogue, images: np.ndarray, deal: Deal
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        groups = catalogue.groups[images]
        training = self._with(catalogue, self.trained_on)[images]
        tested = self._with(catalogue, self.tested_on)[images]
        if self.folds == 1:
            return [(images[training & ~np.isin(groups, groups[tested])], images[tested])]
        sides = deal([1.0] * self.folds)
        # The test side is narrowed in `splits`, once each value has been given its part.
        return [(images[training & (sides != k)], images[sides == k]) for k in range(self.folds)]

    def splits(self, catalogue: Catalogue, seed: int) -> list[Split]:
        return [self._completed(catalogue, split) for split in super().splits(catalogue, seed)]

    def _completed(self, catalogue: Catalogue, split: Split) -> Split:
        def tested(values: list[str]) -> np.ndarray:
            images = split.test[self._with(catalogue, values)[split.test]]
            if not images.size:
                raise InputError(
                    f"The two sides share groups, so they are divided into {self.folds} folds, and "
                    f"fold {split.fold} would have no test image with {self.column} "
                    f"{', '.join(values)}. Add images from more groups, or lower --folds."
                )
            return images

        groups = catalogue.groups
        withheld = self._with(catalogue, self.validated_on) & ~np.isin(groups, groups[split.test])
        return replace(
            split,
            test=tested(self.tested_on),
            validation=np.union1d(split.validation, np.flatnonzero(withheld)),
            further_tests={value: tested([value]) for value in self.scored_apart},
        )

    def _with(self, catalogue: Catalogue, values: list[str]) -> np.ndarray:
        return np.isin(catalogue.columns[self.column], values)
