"""Timing the first epochs of a fit, from which the plan estimates the rest. Runs in a worker."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import NamedTuple

from harness.core.method import Log
from harness.evaluation.fold import Job, Trial
from harness.workers.task import Place

EPOCHS = 2
"""The first one also pays for building the network, and perhaps for compiling its kernels."""


class _Timed(BaseException):
    """Ends the fit."""


@dataclass(frozen=True)
class _TimingLog(Log):
    ends: list[float] = field(default_factory=list)

    def epoch(self, **values: float) -> None:
        if "loss" in values:
            self.ends.append(perf_counter())
        if len(self.ends) == EPOCHS:
            raise _Timed


class EpochTimes(NamedTuple):
    first: float
    """With all that comes before it."""
    second: float

    def fit_seconds(self, epochs: int) -> float:
        """Set-up beyond a quarter of the training is taken for compiling, which happens once."""
        training = self.second * epochs
        return training + min(max(self.first - self.second, 0), training / 4)


def time_epochs(job: Job, place: Place) -> EpochTimes | None:
    """None when the method logs no epochs."""
    trial, log = Trial(job, place), _TimingLog()
    trial.context = replace(trial.context, log=log)
    started = perf_counter()
    with suppress(_Timed):
        trial.fit()
    if len(log.ends) < EPOCHS:
        return None
    return EpochTimes(log.ends[0] - started, log.ends[1] - log.ends[0])
