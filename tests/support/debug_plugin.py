"""A cheap method that misbehaves on demand, for testing the runner."""

import os
import signal
import time
from pathlib import Path

import numpy as np

import harness


class Debug(harness.Method):
    """Nearest class mean of a patch's spread, plus seeded noise."""

    name = "debug"

    fault: str = ""
    """What goes wrong, in the one fold a repeat that tests the first group."""
    seconds: float = 0.0
    megabytes: int = 0
    """Memory that every fit takes without declaring it."""

    def fit(self, train, context):
        with Path(os.environ.get("DEBUG_FITS", "fits.log")).open("a") as log:
            log.write(f"{os.getpid()}\n")
        ballast = np.ones(self.megabytes * 1_000_000, np.uint8)
        time.sleep(self.seconds)
        fault = "" if 0 in train.groups or Path("mended").exists() else self.fault
        if fault == "raise":
            raise ArithmeticError("on demand")
        if fault == "hang":
            time.sleep(600)
        if fault == "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        spread = train.samples.features(_spread, "spread")
        means = np.array([spread[train.labels == c].mean() for c in range(train.classes)])
        means += np.random.default_rng(context.seed).normal(0, 0.01, len(means))
        return {"means": means * (np.nan if fault == "nan" else 1), "ballast": ballast.size}

    def score(self, fitted, samples, context):
        return -np.abs(samples.features(_spread, "spread")[:, None] - fitted["means"])


def _spread(batch):
    return batch.std(axis=(1, 2, 3))


@harness.hookimpl
def harness_baselines():
    return [Debug]
