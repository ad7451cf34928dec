"""How images are divided for training and testing."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Protocol(BaseModel):
    """Repeated k-fold cross-validation, or repeated hold-out."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    kind: Literal["k-fold", "hold-out"] = "k-fold"
    folds: int = Field(5, ge=2, le=1000)
    """Folds a repeat (k-fold)."""
    repeats: int = Field(5, ge=1, le=1000)
    train: int = Field(500, ge=1)
    """Training samples a class (hold-out)."""
    test: int = Field(300, ge=1)
    """Test samples a class (hold-out)."""
    validation: float = Field(0.0, ge=0, le=0.5)
    """The share of the training side that is withheld from every method, for the curves."""
    balance: bool = False
    """Drop images at random until every class has as many as the smallest."""
    grouped: bool = True
    """False splits at random across groups, to measure how much that inflates a score."""

    @property
    def per_repeat(self) -> int:
        return self.folds if self.kind == "k-fold" else 1

    def __str__(self) -> str:
        if self.kind == "k-fold":
            parts = [f"{self.repeats} x {self.folds}-fold"]
        else:
            parts = [f"{self.repeats} x hold-out {self.train}/{self.test}"]
        parts += [f"{self.validation:.0%} validation"] if self.validation else []
        parts += ["balanced"] if self.balance else []
        parts += [] if self.grouped else ["UNGROUPED"]
        return ", ".join(parts)
