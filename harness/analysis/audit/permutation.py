"""The check against luck: do shuffled labels score as well as the real ones?"""

from collections.abc import Sequence

import numpy as np

from harness.analysis.audit.verdict import Verdict, percent
from harness.analysis.inference import ALPHA, Interval, balanced_scores
from harness.evaluation.decision import answer_shares

SHUFFLES = 999


def permute(labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shuffle within groups that span classes, and between groups that do not."""
    _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
    spans = np.bincount(groups, labels != labels[firsts][groups]) > 0
    shuffled = np.empty_like(labels)
    by_group = np.argsort(groups, kind="stable")
    shuffled[by_group] = labels[np.lexsort((rng.random(len(labels)), groups))]
    of_group = labels[firsts]
    of_group[~spans] = rng.permutation(of_group[~spans])
    return np.where(spans[groups], shuffled, of_group[groups])


def shuffled_p(
    scores: np.ndarray, labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> float:
    """How often shuffled labels agree with the method's answers as well as the real ones do."""
    shares, rows = answer_shares(scores), np.arange(len(labels))

    def accuracy(truth: np.ndarray) -> float:
        return balanced_scores(shares[rows, truth], truth, groups).mean

    real = accuracy(labels) - 1e-12
    as_good = sum(accuracy(permute(labels, groups, rng)) >= real for _ in range(SHUFFLES))
    return (as_good + 1) / (SHUFFLES + 1)


def check_luck(
    score: Interval, chance: float, p: float, first_repeat: float, refitted: Sequence[float]
) -> Verdict:
    """`refitted` holds the scores of any cross-validations that were run on shuffled labels."""
    passed = score.low > chance and p <= ALPHA
    detail = (
        f"The method scores {percent(score)}, where chance is {chance:.0%}. Against {SHUFFLES} "
        f"shuffles of the labels, p = {p:.2g}."
    )
    if refitted:
        passed = passed and max(refitted) < first_repeat
        detail += (
            f" Refitted on {len(refitted)} shuffles, it scored at most {max(refitted):.0%}, "
            f"against {first_repeat:.0%} with the real labels."
        )
    if not passed:
        detail += " The score may be luck."
    return Verdict("permutation", "method", passed, detail)
