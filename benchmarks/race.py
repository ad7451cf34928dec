"""What stopping on the scores does to the conclusions, simulated: python -m benchmarks.race."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks import simulated_studies as simulated
from benchmarks.simulated_studies import Method
from harness.analysis.inference import balanced_weights
from harness.analysis.race import clearly_behind
from harness.analysis.ranking import rankings
from harness.core.method import Log
from harness.core.records import Catalogue, Fold, Part, Result, Setup, Split
from harness.protocols.k_fold import KFold

REPEATS = 3
FIELDS = {
    "2 equal": (1.5, 1.5),
    "8 equal": (1.5,) * 8,
    "24 equal": (1.5,) * 24,
    "close": (2.6, 2.5, 2.4, 2.0, 1.5, 1.0, 0.5, 0),
    "one far ahead": (4.5, 3.0, 1.5, 1.5, 1.0, 0.5, 0, 0),
}
"""The class separation that each configuration's features have. The first counts as the best."""
DATA = (("spanning", 10), ("one image", 40), ("spanning", 100))


def measure(layout: str, groups: int, field: Sequence[float], races: int) -> dict[str, float]:
    rng, data = np.random.default_rng(0), simulated.catalogue(layout, groups)
    splits = simulated.splits(layout, groups, "k-fold", REPEATS)
    answers = [Method(simulated.nearest_mean, s).answers(data, splits, races, rng) for s in field]
    means = np.array([_mean_score(each, data, splits) for each in answers])
    truth = [means[np.equal(field, separation)].mean() for separation in field]
    rows = []
    for race in range(races):
        whole = [
            _result(i, [a[race] for a in each], data, splits) for i, each in enumerate(answers)
        ]
        ended = run_race(whole, rng)
        (ranking,) = rankings(ended)
        true = {entry: truth[int(entry.result.setup.key)] for entry in ranking.entries}
        covered = {e: e.interval.low <= true[e] <= e.interval.high for e in ranking.scored}
        claims = [each for each in ranking.against_best.values() if each.significant]
        rows.append(
            {
                "best dropped": ended[0].stopped,
                "share stopped": np.mean([result.stopped for result in ended]),
                "coverage": np.mean(list(covered.values())),
                "coverage of the first": covered[ranking.scored[0]],
                "any false claim": any(
                    (true[c.first] - true[c.second]) * c.difference.mean <= 0 for c in claims
                ),
            }
        )
    return pd.DataFrame(rows).mean().to_dict()


def run_race(whole: Sequence[Result], rng: np.random.Generator) -> list[Result]:
    """Configurations finish folds at unequal speeds, and the rule is asked after every round."""
    results = [replace(result, folds=()) for result in whole]
    speeds = rng.uniform(0.4, 1, len(whole))
    for _ in whole[0].folds:
        for i, result in enumerate(results):
            if not result.stopped and rng.random() < speeds[i]:
                results[i] = replace(result, folds=whole[i].folds[: len(result.folds) + 1])
        behind = clearly_behind(results)
        results = [replace(r, stopped=True) if r.setup.key in behind else r for r in results]
    return results


def _mean_score(answers: Sequence[np.ndarray], data: Catalogue, splits: Sequence[Split]) -> float:
    tested = np.concatenate([split.test for split in splits])
    folds = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
    labels = data.labels[tested]
    return float(np.mean((np.hstack(answers) == labels) @ balanced_weights(labels, folds)))


def _result(
    number: int, answers: Sequence[np.ndarray], data: Catalogue, splits: Sequence[Split]
) -> Result:
    part = Part(label=str(number), name=str(number))
    setup = Setup(
        key=part.name, identity=part.name, dataset=Part(label="simulated", name="simulated"),
        patcher=part, method=part, family="baseline", dataset_digest=data.digest, simulated=True,
        grouping="", channel="grey", protocol=KFold(repeats=REPEATS).record(), seed=0,
        device="cpu", precision="full", command="", created=0,
    )  # fmt: skip
    scores = np.eye(len(data.classes))
    folds = [
        Fold(
            repeat=s.repeat, fold=s.fold, split="", tested=s.test, scores=scores[named],
            sample_accuracy=0, train_images=len(s.train), train_samples=0, test_samples=0,
            fit_seconds=0, score_seconds=0, finished=0, log=Log(), environment={},
        )
        for s, named in zip(splits, answers, strict=True)
    ]  # fmt: skip
    return Result(setup, data, tuple(folds))


def table(races: int = 200) -> pd.DataFrame:
    found = {
        (name, groups): measure(layout, groups, field, races)
        for name, field in FIELDS.items()
        # Few groups are the hardest case, and the largest field is slow to simulate.
        for layout, groups in (DATA if len(field) < 10 else DATA[:1])
    }
    return pd.DataFrame(found).T


if __name__ == "__main__":
    print(table().round(3).to_string())
