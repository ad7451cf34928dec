"""Repeated hold-out: a fixed number of training and test samples a class, from other groups."""

import numpy as np
from pydantic import Field

from harness.core.records import Catalogue
from harness.protocols.base import Deal, Protocol


class HoldOut(Protocol):
    kind = "hold-out"

    train: int = Field(500, ge=1)
    """Training samples a class (hold-out)."""
    test: int = Field(300, ge=1)
    """Test samples a class (hold-out)."""

    def describe(self) -> str:
        return f"hold-out {self.train}/{self.test}"

    @property
    def quota(self) -> tuple[int, int]:
        return self.train, self.test

    def divide(
        self, catalogue: Catalogue, images: np.ndarray, deal: Deal
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        sides = deal([self.test, self.train])
        return [(images[sides == 1], images[sides == 0])]
