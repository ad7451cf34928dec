"""Coverage, false differences and power in simulated studies: python -m benchmarks.inference."""

import sys
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, stats

from benchmarks import simulated_studies as simulated
from benchmarks.simulated_studies import Classifier, Method
from harness.analysis import inference
from harness.analysis.inference import ALPHA, GroupScores
from harness.core.records import Catalogue, Split

GROUPS = (6, 10, 20, 40, 100)
REPEATS = (1, 5, 30)
SEPARATIONS = (0, 1.5, 3, 4.5)
"""From chance to nearly perfect. Power is measured against a method one step weaker."""
SCREENING, CONFIRMING = 60, 2000
"""Studies a case: few for every case, then many new ones for the cases that looked worst."""


class Case(NamedTuple):
    groups: int
    layout: str
    protocol: str
    classifier: Classifier
    separation: float


HARD = (
    Case(20, "large", "k-fold", simulated.nearest_neighbour, 1.5),
    Case(10, "large", "k-fold", simulated.nearest_mean, 0),
    Case(100, "spanning", "k-fold", simulated.unstable, 1.5),
    Case(40, "rare class", "k-fold", simulated.nearest_mean, 3),
    Case(40, "one image", "k-fold", simulated.nearest_neighbour, 3),
    Case(6, "one image", "k-fold", simulated.nearest_mean, 0),
)
"""Narrower intervals fail on these first, so they are always measured again."""


def measure(case: Case, studies: int, seed: int = 0) -> Iterator[dict[str, Any]]:
    """A row for each number of repeats. The truth is the mean score over all the studies."""
    rng, data = np.random.default_rng(seed), simulated.catalogue(case.layout, case.groups)
    splits = simulated.splits(case.layout, case.groups, case.protocol, max(REPEATS))
    method, weaker = (
        Method(case.classifier, separation).answers(data, splits, studies, rng)
        for separation in (case.separation, max(case.separation - SEPARATIONS[1], 0))
    )
    for repeats in REPEATS:
        used = [split for split in splits if split.repeat <= repeats]
        if len(used) == 1 and case.classifier is simulated.unstable:
            continue  # One fit cannot show how fits vary: its interval is for that model alone.
        (scores, by_fold), (weak, weak_by_fold) = (
            study_scores(a, data, used) for a in (method, weaker)
        )
        # Studies are independent, so another study's features make an equally good method.
        equal, equal_by_fold = scores[1:] + scores[:1], np.roll(by_fold, -1, axis=0)
        truth = by_fold.mean()
        _, low, high = np.transpose([inference.score_interval(each) for each in scores])
        nulls = map(inference.paired_difference, scores, equal)
        leads = list(map(inference.paired_difference, scores, weak))
        _, lead_low, lead_high = np.transpose([lead.interval() for lead in leads])
        true_lead = truth - weak_by_fold.mean()
        yield case._asdict() | {
            "repeats": repeats,
            "coverage": np.mean((low <= truth) & (truth <= high)),
            "coverage of a lead": np.mean((lead_low <= true_lead) & (true_lead <= lead_high)),
            "false": np.mean([difference.p < ALPHA for difference in nulls]),
            "false, by folds": np.mean(_corrected_t(by_fold - equal_by_fold, used) < ALPHA),
            "power": np.mean(lead_low > 0),
            "power, by folds": np.mean(_corrected_t(by_fold - weak_by_fold, used) < ALPHA),
        }


def study_scores(
    answers: Sequence[np.ndarray], data: Catalogue, splits: Sequence[Split]
) -> tuple[list[GroupScores], np.ndarray]:
    """Each study's scores by group, and its balanced accuracy in each fold."""
    tested = np.concatenate([split.test for split in splits])
    folds = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
    weights = inference.balanced_weights(data.labels[tested], folds)
    correct = np.hstack(answers[: len(splits)]) == data.labels[tested]
    groups = data.groups[tested]
    first = inference.group_scores(correct[0], weights, groups, folds)
    # All studies share the weights, so two sparse products give the others' scores at once.
    by_group, by_fold = (
        (sparse.csr_array((weights, (owners, np.arange(len(tested))))) @ correct.T).T
        for owners in (groups, folds)
    )
    by_group, by_fold = by_group[:, first.groups] / first.weights, by_fold * len(splits)
    assert np.allclose(by_group[0], first.scores) and np.allclose(by_fold[0], first.by_fold)
    pairs = zip(by_group, by_fold, strict=True)
    return [first._replace(scores=g, by_fold=f) for g, f in pairs], by_fold


def _corrected_t(differences: np.ndarray, splits: Sequence[Split]) -> np.ndarray:
    """The p of Nadeau and Bengio's test over folds, the usual choice; 1 where it is undefined."""
    folds = len(splits)
    if folds == 1:
        return np.ones(len(differences))
    ratio = sum(len(s.test) for s in splits) / sum(len(s.train) for s in splits)
    error = np.sqrt((1 / folds + ratio) * differences.var(axis=1, ddof=1))
    t = abs(differences.mean(axis=1)) / np.where(error > 1e-9, error, np.inf)
    return 2 * stats.t.sf(t, folds - 1)


def screen() -> pd.DataFrame:
    classifiers = (simulated.nearest_mean, simulated.nearest_neighbour, simulated.unstable)
    axes = (GROUPS, simulated.LAYOUTS, ("k-fold", "hold-out"), classifiers, SEPARATIONS)
    cases = enumerate(Case(*values) for values in product(*axes))
    return pd.DataFrame([row for seed, case in cases for row in measure(case, SCREENING, seed + 1)])


def confirm(rows: pd.DataFrame) -> pd.DataFrame:
    """The worst of many noisy rates is too pessimistic, so those cases are measured again."""
    by_case = rows.groupby(list(Case._fields), sort=False).mean()
    worst = {
        *HARD,
        *by_case["coverage"].nsmallest(2).index,
        *by_case["coverage of a lead"].nsmallest(2).index,
        *by_case["false"].nlargest(3).index,
    }
    return pd.DataFrame([row for case in worst for row in measure(Case(*case), CONFIRMING)])


def main() -> None:
    rows = screen()
    rates = ["coverage", "coverage of a lead", "false", "false, by folds"]
    with_signal = rows[rows.separation > 0]
    print(f"Means over {len(rows):,} settings\n{rows.groupby('groups')[rates].mean().round(3)}")
    for power in ("power", "power, by folds"):
        table = with_signal.pivot_table(power, ["protocol", "repeats"], "groups")
        print(f"\n{power}\n{table.round(2)}")
    sys.stdout.flush()
    worst = confirm(rows)
    worst["classifier"] = [classifier.__name__ for classifier in worst.classifier]
    print(
        f"\nThe worst cases again\n{worst[[*Case._fields, 'repeats', *rates]].round(3).to_string()}"
    )


if __name__ == "__main__":
    main()
