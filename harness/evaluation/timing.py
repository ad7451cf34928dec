"""Timing the first epochs of a fit, from which the plan estimates the rest. Runs in a worker."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import perf_counter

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


def time_epoch(job: Job, place: Place) -> float | None:
    """The seconds that the second epoch takes. None when the method logs no epochs."""
    trial, log = Trial(job, place), _TimingLog()
    trial.context = replace(trial.context, log=log)
    with suppress(_Timed):
        trial.fit()
    return log.ends[-1] - log.ends[-2] if len(log.ends) == EPOCHS else None
