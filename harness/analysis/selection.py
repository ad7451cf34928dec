"""Correcting the best of several scores for having been picked on the test folds.

This is the bootstrap bias correction of cross-validation (BBC-CV, Tsamardinos and others), with
the group as the unit. The best configuration is picked again on each resample of the groups, and
is scored on the groups that the resample left out. Nothing is refitted.

`python -m benchmarks.selection` measures its bias.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.analysis.inference import TINY, GroupScores
from harness.analysis.ranking import RankedResult, Ranking
from harness.evaluation.decision import answer_shares

RESAMPLES = 1000
MOST_BLOCKS = 200
"""More groups than this are resampled several at a time, so that the time stays linear."""


class Selection(NamedTuple):
    """The best of several configurations."""

    best: RankedResult
    candidates: int
    corrected: float


def corrected_score(candidates: Sequence[GroupScores]) -> float:
    """What picking the highest of these can be expected to score on new groups."""
    tested = np.unique(np.concatenate([each.groups for each in candidates]))
    count = min(len(tested), MOST_BLOCKS)
    weights, sums = np.zeros((2, count, len(candidates)))
    for column, each in enumerate(candidates):
        blocks = np.searchsorted(tested, each.groups) % count
        weights[:, column] = np.bincount(blocks, each.weights, count)
        sums[:, column] = np.bincount(blocks, each.weights * each.scores, count)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    # Tied candidates share the pick: their order comes from all the groups, and would be a leak.
    picks = answer_shares(draws @ sums / np.maximum(draws @ weights, TINY))
    # For each block: how often each candidate was picked without it. A lone block is never out.
    picked = (draws == 0).T @ picks + TINY
    picked /= picked.sum(axis=1, keepdims=True)
    return float((picked * sums).sum() / (picked * weights).sum())


def selection_among(entries: Sequence[RankedResult]) -> Selection | None:
    """For entries in rank order. None when the first had no rival with enough folds to rank."""
    rivals = [e for e in entries if e.scores.provisional == entries[0].scores.provisional]
    if len(rivals) < 2:
        return None
    corrected = corrected_score([entry.scores.by_group for entry in rivals])
    return Selection(rivals[0], len(rivals), corrected)


def overall_selection(ranking: Ranking) -> Selection | None:
    """The best method, among all but the controls."""
    return selection_among([entry for entry in ranking.scored if entry.family != "control"])


def family_selection(ranking: Ranking, family: str) -> Selection | None:
    return selection_among([entry for entry in ranking.scored if entry.family == family])


def sweep_selections(ranking: Ranking) -> dict[str, Selection]:
    """For each method that was run with several parameters or patchers, by its name."""
    sweeps: dict[str, list[RankedResult]] = {}
    for entry in ranking.scored:
        if entry.family != "control":
            sweeps.setdefault(entry.result.setup.method.name, []).append(entry)
    return {name: found for name, entries in sweeps.items() if (found := selection_among(entries))}
