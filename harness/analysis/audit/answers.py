"""What the fitted method made of the audited images, and of altered versions of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.analysis.audit.equalising import Equalised
from harness.analysis.audit.survey import Survey
from harness.evaluation.decision import correctness
from harness.patches.degrade import Rescale, Shift

ERASE = Rescale(factor=1 / 32)
"""Keeps the coarse scene and no fine trace. A blur is not enough: a fingerprint survives it."""
SHIFT = Shift(pixels=8)
"""Keeps the scene, the texture and the JPEG grid, and moves whatever is fixed to the sensor."""


@dataclass(frozen=True)
class Answers:
    """Each array holds scores of shape (audited images, classes)."""

    survey: Survey
    unaltered: np.ndarray
    erased: np.ndarray
    shifted: np.ndarray
    equalised: list[tuple[Equalised, np.ndarray]]

    def correct(self, scores: np.ndarray) -> np.ndarray:
        return correctness(scores, self.survey.labels)

    def keeps_half(self, correct: np.ndarray) -> bool | None:
        """Of the lead over chance that the method has on the unaltered images."""
        return self.survey.keeps_half(correct, self.correct(self.unaltered), self.survey.chance)

    @cached_property
    def position_bound(self) -> bool:
        """Whether the shift takes away more than half of the lead.

        Where the answers leave that open, the scores decide: they hold more information.
        """
        if (kept := self.keeps_half(self.correct(self.shifted))) is not None:
            return not kept
        before, after = self._margins(self.unaltered), self._margins(self.shifted)
        halved = (before > 0) & (after < before / 2)
        return self.survey.accuracy(halved.astype(float)).low > 0.5

    def _margins(self, scores: np.ndarray) -> np.ndarray:
        """The true class's score over the mean of all classes'."""
        return scores[np.arange(len(scores)), self.survey.labels] - scores.mean(axis=1)

    def may_explain(self, control: np.ndarray) -> bool:
        """Whether a control could account for half of the method's lead."""
        survey, score = self.survey, self.survey.accuracy(control)
        halfway = (survey.accuracy(self.correct(self.unaltered)).mean + survey.chance) / 2
        if score.low > survey.chance:
            return self.keeps_half(control) is not False
        return score.mean >= halfway
