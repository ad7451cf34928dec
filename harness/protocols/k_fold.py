"""Repeated, stratified and grouped k-fold cross-validation."""

import numpy as np
from pydantic import Field

from harness.core.records import Catalogue
from harness.protocols.base import Deal, Protocol


class KFold(Protocol):
    kind = "k-fold"

    folds: int = Field(5, ge=2, le=1000)
    """Folds a repeat (k-fold, open-set, verification)."""

    def describe(self) -> str:
        return f"{self.folds}-fold"

    @property
    def per_repeat(self) -> int:
        return self.folds

    def divide(
        self, catalogue: Catalogue, images: np.ndarray, deal: Deal
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        sides = deal([1.0] * self.folds)
        return [(images[sides != fold], images[sides == fold]) for fold in range(self.folds)]
