"""Whether a model's stated rates hold, on simulated embeddings with a known truth.

    python -m benchmarks.casework_rates [STUDIES]

Each study draws devices and pages, validates and calibrates as `harness train` does, and then
measures the true rates of the final model on many new pages and new devices.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from benchmarks.simulated_devices import NearestMean
from harness.analysis.casework.dating import calibrate_dating, period_range
from harness.analysis.casework.matching import calibrate_matching
from harness.analysis.casework.naming import calibrate_naming, is_named, margins
from harness.analysis.casework.rates import log10_lr
from harness.core.method import Context, Log, Training
from harness.core.records import Catalogue, Fold, Result, Setup
from harness.core.samples import Samples
from harness.evaluation.embedding import fit_space
from harness.evaluation.withheld import WithheldScorer
from harness.protocols import protocols
from harness.store.validation import Rate

DIMENSIONS = 16
NEW = 1500


METHOD = NearestMean()


@dataclass
class Study:
    """Every device captures every page. A page adds the same to all its images."""

    devices: int
    pages: int
    spread: float
    """Of the devices, in units of an image's noise."""
    seed: int
    ordered: bool = False

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)
        self.centres = self.new_devices(self.devices)
        if self.ordered:
            self.centres = self.centres.cumsum(axis=0)
        self.groups, self.labels = np.divmod(np.arange(self.devices * self.pages), self.devices)
        self.samples = self.images(self.centres[self.labels], self.groups)

    def new_devices(self, count):
        return self.rng.normal(0, self.spread, (count, DIMENSIONS))

    def images(self, centres, groups=None):
        groups = np.arange(len(centres)) if groups is None else groups
        pages = self.rng.normal(0, 0.6, (groups.max() + 1, DIMENSIONS))[groups]
        return Samples.of((centres + pages + self.rng.normal(0, 1, centres.shape))[:, None])

    def fitted(self, images):
        known, labels = np.unique(self.labels[images], return_inverse=True)
        train = Training.of(self.samples[images].pixels(), labels, self.groups[images])
        return known, train, METHOD.fit(train, Context())

    def result(self, kind):
        protocol, folds = protocols()[kind](repeats=1), []
        classes, pages = (tuple(map(str, range(n))) for n in (self.devices, self.pages))
        catalogue = Catalogue(
            "", self.labels, self.labels, self.groups, classes, pages, self.ordered, None, (1, 1)
        )
        for split in protocol.splits(catalogue, self.seed):
            (known, train, means), test = self.fitted(split.train), self.samples[split.test]
            scores = np.full((len(test), self.devices), -np.inf)
            scores[:, known] = METHOD.score(means, test, Context())
            scorer = WithheldScorer(METHOD, means, train, Context(), known)
            arrays = scorer.arrays(test, scores, split.test, self.labels, self.groups)
            unused = 0, 0, 0, 0, 0, 0, 0, Log(), {}
            folds.append(Fold(1, split.fold, "", split.test, scores, *unused, arrays=arrays))
        return Result(Setup.model_construct(protocol=protocol.record()), catalogue, tuple(folds))

    def rates(self) -> dict[str, tuple[Rate, float]]:
        """Each rate as the model states it, and as it truly is."""
        _, train, means = self.fitted(np.arange(len(self.labels)))
        space = fit_space(METHOD, means, train, Context())
        result = self.result("k-fold" if self.ordered or self.devices < 3 else "open-set")
        naming = calibrate_naming(result, np.zeros(len(self.labels)))

        def judged(samples):
            scores = METHOD.score(means, samples, Context())
            distances = space.distances(samples.pixels()[:, 0, 0])
            distance = distances[np.arange(len(scores)), scores.argmax(axis=1)]
            return scores, is_named(naming.thresholds, margins(scores), distance)

        truth = np.arange(NEW) % self.devices
        scores, named = judged(self.images(self.centres[truth]))
        found = {
            "wrong": (naming.wrong, (named & (scores.argmax(axis=1) != truth)).mean()),
            "missed": (naming.missed, 1 - named.mean()),
        }
        if naming.unknown_named:
            _, named = judged(self.images(self.new_devices(NEW)))
            found["unknown named"] = naming.unknown_named, named.mean()
        if self.ordered:
            dating = calibrate_dating(result)
            first, last = period_range(scores, dating.slack)
            found["covered"] = dating.covered, ((first <= truth) & (truth <= last)).mean()
        elif self.devices >= 4:
            matching = calibrate_matching(self.result("verification"))
            rows = self.images(self.new_devices(80).repeat(4, axis=0)).pixels()[:, 0, 0]
            first, second = np.triu_indices(len(rows), 1)
            matched = log10_lr(matching.ratios, space.similarities(rows)[first, second]) > 0
            same = first // 4 == second // 4
            found["false match"] = matching.false_match, matched[~same].mean()
            found["missed match"] = matching.missed_match, 1 - matched[same].mean()
        return found


def summary(studies: int, *design, ordered: bool = False) -> dict[str, np.ndarray]:
    """For each rate: the mean stated, the mean true, and how often the interval held the truth."""
    rows = defaultdict(list)
    for seed in range(studies):
        for name, (stated, true) in Study(*design, seed, ordered).rates().items():
            rows[name].append([stated.value, true, stated.low <= true <= stated.high])
    return {name: np.mean(values, axis=0) for name, values in rows.items()}


def main(studies: int) -> None:
    print("| Classes | Pages | Spread | Rate | Stated | True | In the interval |")
    print("|---" * 7 + "|")
    designs = [(2, 20, 1.0), (3, 20, 1.0), (5, 10, 1.5), (9, 40, 0.7), (9, 40, 1.2)]
    for ordered, design in [*((False, each) for each in designs), (True, (5, 20, 0.6))]:
        for name, (stated, true, held) in summary(studies, *design, ordered=ordered).items():
            cells = " | ".join(map(str, design))
            print(f"| {cells} | {name} | {stated:.1%} | {true:.1%} | {held:.0%} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)
