"""Coverage and false differences when devices are withheld: python -m benchmarks.withholding."""

import sys
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.simulated_devices import Devices, run
from harness.analysis.inference import ALPHA
from harness.analysis.scores import Scores
from harness.protocols import protocols

STUDIES = 200
CASES = (
    Devices(devices=4, pages=10),
    Devices(devices=6, pages=10, shared=False, trace=0.7),
    Devices(devices=9, pages=20, twins=2),
    Devices(devices=9, pages=10, trace=0),
    Devices(devices=20, pages=10, trace=0.8, content=1.5),
)


def measure(case: Devices, kind: str, studies: int, repeats: int = 1) -> dict[str, Any]:
    """Each study draws new devices and pages. The truth is the mean score over all the studies.

    The two methods are equally good on average, and each sees other traces of the devices.
    """
    rng, catalogue = np.random.default_rng(0), case.catalogue()
    protocol = protocols()[kind](repeats=repeats)
    intervals, false = [], []
    for study in range(studies):
        first, second = (
            Scores(run(catalogue, case.vectors(catalogue, rng), protocol, seed=study))
            for _ in range(2)
        )
        intervals += [first.interval(), second.interval()]
        false.append(first.minus(second).p < ALPHA)
    mean, low, high = np.transpose(intervals)
    return {
        "protocol": kind,
        "truth": mean.mean(),
        "coverage": ((low <= mean.mean()) & (mean.mean() <= high)).mean(),
        "width": (high - low).mean(),
        "false": np.mean(false),
    }


def table(studies: int = STUDIES) -> pd.DataFrame:
    return pd.DataFrame(
        asdict(case) | measure(case, kind, studies)
        for kind in ("open-set", "verification")
        for case in CASES
    )


if __name__ == "__main__":
    print(table(*map(int, sys.argv[1:])).round(3).to_string())
