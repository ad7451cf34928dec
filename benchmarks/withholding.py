"""Coverage and false differences when devices are withheld: python -m benchmarks.withholding."""

import sys
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.simulated_devices import Devices, Uncalibrated, run
from harness.analysis.inference import ALPHA
from harness.analysis.scores import Scores
from harness.protocols import protocols

STUDIES = 100
CASES = (
    Devices(devices=4, pages=10),
    Devices(devices=6, pages=10, shared=False, trace=0.7),
    Devices(devices=9, pages=20, twins=2),
    Devices(devices=9, pages=10, trace=0),
    Devices(devices=20, pages=10, trace=0.8, content=1.5),
)


def measure(case: Devices, kind: str, studies: int) -> dict[str, Any]:
    """Each study draws new devices and pages. The truth is the mean score over all the studies.

    Its three methods are equally good on average. The second sees the same traces as the first
    under other noise, and the third sees other traces.
    """
    catalogue, protocol = case.catalogue(), protocols()[kind](repeats=1)
    intervals, false = [], []
    for study in range(studies):
        drawn = [(2 * study, 0), (2 * study, 1), (2 * study + 1, 0)]
        first, second, third = (
            Scores(run(catalogue, vectors, protocol, seed=study, scoring=Uncalibrated))
            for vectors in (case.vectors(catalogue, *seeds) for seeds in drawn)
        )
        intervals += [first.interval(), third.interval()]
        false.append([first.minus(other).p < ALPHA for other in (second, third)])
    mean, low, high = np.transpose(intervals)
    return {
        "protocol": kind,
        "truth": mean.mean(),
        "coverage": ((low <= mean.mean()) & (mean.mean() <= high)).mean(),
        "width": (high - low).mean(),
        "false": np.mean(false, axis=0).max(),
    }


def table(studies: int = STUDIES) -> pd.DataFrame:
    return pd.DataFrame(
        asdict(case) | measure(case, kind, studies)
        for kind in ("open-set", "verification")
        for case in CASES
    )


if __name__ == "__main__":
    print(table(*map(int, sys.argv[1:])).round(3).to_string())
