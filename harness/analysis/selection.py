"""Correcting the best of several scores for having been picked on the test folds.

This is the bootstrap bias correction of cross-validation (BBC-CV, Tsamardinos and others), with
the group as the unit. The best configuration is picked again on each resample of the groups, and
is scored on the groups that the resample left out. Nothing is refitted.

That takes the groups for independent. But each also trains the models that score the others, so
there is more luck than resampling shows. Where the configurations' scores are more spread out than
resampling explains, the correction is therefore enlarged, up to what the intervals allow for.

`python -m benchmarks.selection` measures its bias.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.analysis.inference import LEAST_TRAINING_VARIANCE, TINY, GroupScores
from harness.analysis.ranking import RankedResult, Ranking
from harness.evaluation.decision import answer_shares

RESAMPLES = 1000
MOST_BLOCKS = 200
"""More groups than this are resampled several at a time, so that the time stays linear."""
MOST_VARIANCE = 1 + LEAST_TRAINING_VARIANCE
"""That is put down to luck, as a multiple of the variance under resampling."""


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
    measured, resampled = sums.sum(axis=0), draws @ sums / np.maximum(draws @ weights, TINY)
    # Tied candidates share the pick: their order comes from all the groups, and would be a leak.
    picks = answer_shares(resampled)
    # For each block: how often each candidate was picked without it. A lone block is never out.
    picked = (draws == 0).T @ picks + TINY
    picked /= picked.sum(axis=1, keepdims=True)
    on_all = picks.mean(axis=0) @ measured
    on_left_out = (picked * sums).sum() / (picked * weights).sum()
    explained = (resampled - measured).var(axis=1).mean() + TINY
    factor = np.sqrt(np.clip(measured.var() / explained, 1, MOST_VARIANCE))
    return float(min(on_all - factor * (on_all - on_left_out), measured.max()))


def selection_among(entries: Sequence[RankedResult]) -> Selection | None:
    """For entries in rank order. None when the first had no rival with enough folds to rank."""
    rivals = [e for e in entries if e.scores.provisional == entries[0].scores.provisional]
    if len(rivals) < 2:
        return None
    sign, by_group = rivals[0].scores.metric.sign, (entry.scores.by_group for entry in rivals)
    merit = corrected_score([each._replace(scores=sign * each.scores) for each in by_group])
    return Selection(rivals[0], len(rivals), min(max(sign * merit, 0.0), 1.0))


def overall_selection(ranking: Ranking) -> Selection | None:
    """The best method, among all but the controls."""
    return selection_among([entry for entry in ranking.scored if entry.family != "control"])


def family_selection(ranking: Ranking, family: str) -> Selection | None:
    return selection_among([entry for entry in ranking.scored if entry.family == family])


def sweep_selections(ranking: Ranking) -> dict[str, Selection]:
    """For each method that was run with several parameters or patchers, by what it is called."""
    sweeps: dict[str, list[RankedResult]] = {}
    for entry in ranking.scored:
        if entry.family != "control":
            sweeps.setdefault(entry.result.setup.method.name, []).append(entry)
    found: dict[str, Selection] = {}
    for method, entries in sweeps.items():
        if picked := selection_among(entries):
            shown, *others = {entry.result.setup.display_name for entry in entries}
            found[shown if shown and not others and shown not in found else method] = picked
    return found
