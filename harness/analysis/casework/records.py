"""What is known of a questioned image, and what is concluded about one image or a pair."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from harness.data.header import Header

Word = Literal["named", "unknown", "inconclusive", "refused"]


@dataclass
class Questioned:
    """A questioned file, or one page of it. The fields are filled in as far as it can be read."""

    path: str
    sha256: str | None = None
    """Of the whole file."""
    header: Header | None = None
    refusal: str = ""
    """Why the method could not be applied to it."""
    expected_image: bool = True
    """False for a file such as a note, which nobody meant to be judged."""
    unlike: str = ""
    """How it differs from the training images, where the model's validation does not cover it."""
    degraded: bool = False
    """True when it is like only the degraded copies that the method was also trained on."""
    pixel_hash: bytes = b""
    seen_in_training: bool = False
    patches: int = 0
    too_few: str = ""
    """Set when it gives clearly fewer samples than the training images, and says how many."""
    scores: np.ndarray | None = None
    vector: np.ndarray | None = None
    """Its embedding."""
    threshold: float | None = None
    """Of a method with a test of its own."""
    thumbnail: bytes = b""
    """A JPEG, made only for a report."""


@dataclass(frozen=True)
class Attribution:
    """The answer of `predict` for one image."""

    image: Questioned
    verdict: Word
    reason: str
    ranked: list[tuple[str, float]] = field(default_factory=list)
    """The nearest class and the runner-up, with their scores."""
    log10_lr: float | None = None
    evidence: float | None = None
    """The score that the ratio was computed from."""
    periods: tuple[str, str] | None = None

    def row(self, ordered: bool) -> dict[str, Any]:
        (nearest, score), (runner_up, its_score), *_ = [*self.ranked, (None, None), (None, None)]
        earliest, latest = self.periods or (None, None)
        return {
            "path": self.image.path,
            "verdict": self.verdict,
            "label": nearest if self.verdict == "named" else None,
            **({"earliest": earliest, "latest": latest} if ordered else {}),
            "log10_lr": self.log10_lr,
            "reason": self.reason,
            "nearest": nearest,
            "score": score,
            "runner_up": runner_up,
            "runner_up_score": its_score,
            "seen_in_training": self.image.seen_in_training,
            "sha256": self.image.sha256,
        }


@dataclass(frozen=True, slots=True)
class WeighedPair:
    """The answer of `match` for one pair."""

    first: Questioned
    second: Questioned
    reason: str
    log10_lr: float | None = None
    similarity: float | None = None

    def row(self) -> dict[str, Any]:
        return {
            "first": self.first.path,
            "second": self.second.path,
            "log10_lr": self.log10_lr,
            "reason": self.reason,
        }
