"""The bias of a sweep's best score, raw and corrected: python -m benchmarks.selection."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from benchmarks import simulated_studies as simulated
from benchmarks.inference import study_scores
from benchmarks.simulated_studies import Classifier, Method
from harness.analysis.selection import corrected_score

SWEEPS = {
    "20 equal, at chance": [0.0] * 20,
    "3 equal, at chance": [0.0] * 3,
    "20 equal, with a signal": [1.5] * 20,
    "20 from chance to good": np.linspace(0, 3, 20).tolist(),
    "1 far ahead of 19": [4.5] + [0.0] * 19,
}
"""How far apart the classes lie, in the features of each configuration."""


def measure(
    groups: int, layout: str, classifier: Classifier, separations: Sequence[float], studies: int
) -> dict[str, float]:
    """Means over the studies. The truth is what the picked configuration scores in all of them."""
    rng, data = np.random.default_rng(0), simulated.catalogue(layout, groups)
    splits = simulated.splits(layout, groups, "k-fold", 1)
    methods = (Method(classifier, separation) for separation in separations)
    scores = [study_scores(m.answers(data, splits, studies, rng), data, splits)[0] for m in methods]
    means = np.array([[study.mean for study in method] for method in scores])
    truths = pd.Series(means.mean(axis=1)).groupby(list(separations)).transform("mean").to_numpy()
    return {
        "truth": float(truths[means.argmax(axis=0)].mean()),
        "best": float(means.max(axis=0).mean()),
        "corrected": float(np.mean([corrected_score(each) for each in zip(*scores, strict=True)])),
    }


def main() -> None:
    layouts = ("unequal", "rare class", "spanning")
    classifiers = (simulated.nearest_mean, simulated.unstable)
    rows = pd.DataFrame(
        {"sweep": sweep, "groups": groups} | measure(groups, layout, classifier, SWEEPS[sweep], 100)
        for sweep, groups, layout, classifier in product(SWEEPS, (10, 40), layouts, classifiers)
    )
    rows["bias"] = rows["corrected"] - rows["truth"]
    by_sweep = rows.groupby(["sweep", "groups"], sort=False)
    table = by_sweep.mean().join(by_sweep["bias"].agg(["min", "max"]))
    print((100 * table).round(1).to_string())


if __name__ == "__main__":
    main()
