"""How long folds take here: each method's own `Cost`, corrected by what has been measured."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from statistics import median_low

import numpy as np

from harness.core import machine
from harness.core.digest import rng_of
from harness.core.method import Cost
from harness.core.records import Fold
from harness.evaluation.conditions import refits
from harness.evaluation.timing import EpochTimes, time_epochs
from harness.planning.configuration import Configuration
from harness.planning.grid.tune import tuned_values
from harness.planning.workload import workload_of
from harness.workers.process import CUDA_CONTEXT_MEMORY
from harness.workers.task import Pool

REFERENCE_SECONDS = 0.02
"""What `slowness` times, on the core (AMD Zen 3) that the built-in methods' costs describe."""
OVERHEAD_SECONDS = 0.03
"""Of any fold: sending it to a worker, opening its samples and storing its scores."""
WORTH_TIMING_SECONDS = 90
"""A network with less work than this is not timed beforehand."""
TIMED_EPOCH_SECONDS = 1.5
"""A longer epoch is timed on a part of the training side."""
TIMING_TIMEOUT = 60
GPU_SPEEDUP = 10
"""Of a GPU over one core. It is assumed only until the network has been timed there."""


class Estimates:
    """A configuration's own folds predict it best, and then those of the same method."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._jobs = pool, pool.jobs
        self._seconds: dict[str, list[float]] = defaultdict(list)
        self._timed: dict[tuple[str, str], dict[str, tuple[float, float]]] = defaultdict(dict)
        """For each method and device: measured and assumed seconds, by configuration."""
        self._factors: dict[tuple[str, str], float] = {}
        self._with_folds: set[tuple[str, str]] = set()

    def fold(self, each: Configuration) -> float:
        """The seconds from the start of one fold to its end."""
        if seconds := self._seconds.get(each.setup.key):
            # The first fold in a worker also loads kernels and extracts features.
            return median_low(seconds[-3:]) + OVERHEAD_SECONDS
        factor = self._factors.get(_method(each)) or slowness()
        return factor * _assumed(each, each.cost) + OVERHEAD_SECONDS

    def work(self, each: Configuration) -> float:
        """A fold's seconds times the cores that it occupies."""
        return self.fold(each) * _threads(each, each.cost)

    def least(self, each: Configuration) -> float:
        """An optimistic time for a fold. A single measured one may have been mostly compiling."""
        if len(self._seconds.get(each.setup.key, ())) == 1:
            return min(self.fold(each), slowness() * _assumed(each, each.cost)) / 1.5
        return self.fold(each) / 1.5

    def run(self, folds: Iterable[tuple[Configuration, int]]) -> float:
        """The seconds that so many folds of each take on the pool. GPUs work beside the CPU."""
        busy = {"cpu": 0.0, "cuda": 0.0}
        for each, count in folds:
            seconds = count * self.fold(each)
            busy["cpu"] += seconds * min(1, _threads(each, each.cost) / self._jobs)
            if each.setup.device == "cuda":
                busy["cuda"] += seconds / self._at_once_on_gpus(each)
            if count and each.setup.key not in self._seconds:
                busy["cpu"] += slowness() * each.cost.once_seconds / self._jobs
        return max(busy.values())

    def learn(self, each: Configuration, folds: Sequence[Fold]) -> None:
        for fold in sorted(folds, key=lambda fold: fold.finished):
            self._seconds[each.setup.key].append(_seconds(fold, each))
        # One short fold may be mostly the worker's start, which says nothing of the method.
        if folds and (len(self._seconds[each.setup.key]) > 1 or each.cost.seconds > 10):
            self._compare(each, self.fold(each) - OVERHEAD_SECONDS, each.cost)
            self._with_folds.add(_method(each))

    def time_networks(self, folds: Iterable[tuple[Configuration, int]]) -> None:
        """Run two short epochs of each network that has much to do and no measured fold yet."""
        by_method = defaultdict(list)
        for each, count in folds:
            if count and _epochs(each) > 2 and _method(each) not in self._factors:
                by_method[_method(each)].append((each, count))
        trials = {}
        for members in by_method.values():
            if sum(each.cost.seconds * count for each, count in members) > WORTH_TIMING_SECONDS:
                short = _shortened(min((each for each, _ in members), key=self.fold))
                task = short.task(short.splits[0], TIMING_TIMEOUT)
                trials[replace(task, function=time_epochs)] = short
        for task, times in self._pool.run(trials):
            # A fault is reported by the folds themselves.
            if isinstance(times, EpochTimes):
                short = trials[task]
                self._compare(short, times.fit_seconds(_epochs(short)), short.cost)

    def _compare(self, each: Configuration, measured: float, cost: Cost) -> None:
        timed = self._timed[_method(each)]
        timed[each.setup.key] = (measured, _assumed(each, cost))
        all_measured, all_assumed = map(sum, zip(*timed.values(), strict=True))
        self._factors[_method(each)] = all_measured / max(all_assumed, 1e-9)

    def _at_once_on_gpus(self, each: Configuration) -> int:
        """Sharing a GPU slows each fold, so it counts only once real folds have been measured."""
        if _method(each) not in self._with_folds:
            return max(1, len(self._gpu_memory))
        needed = each.cost.memory + CUDA_CONTEXT_MEMORY
        return max(1, sum(free // needed for free in self._gpu_memory))

    @cached_property
    def _gpu_memory(self) -> list[int]:
        return list(self._pool.gpus().free.values())


@cache
def slowness() -> float:
    """How many times slower than the reference this machine's cores are."""
    seconds = []
    for _ in range(3):
        started = time.thread_time()
        rng_of("timing").standard_normal(1 << 20).cumsum()
        seconds.append(time.thread_time() - started)
    return min(seconds) / REFERENCE_SECONDS


def _seconds(fold: Fold, each: Configuration) -> float:
    """With those of its conditions that this run asks for."""
    seconds = fold.fit_seconds + fold.score_seconds
    for further in fold.further:
        if further.condition in each.conditions:
            seconds += further.score_seconds
            if further.condition and refits(further.condition):
                seconds += further.fit_seconds
    return seconds


def _method(each: Configuration) -> tuple[str, str]:
    return each.setup.method.name, each.setup.device


def _epochs(each: Configuration) -> int:
    """0 for what cannot be timed by its first epochs: under tuning, whole fits come before them."""
    params = each.setup.method.params
    if each.setup.family != "cnn" or any(map(tuned_values, params.values())):
        return 0
    return params.get("epochs", 0)


def _threads(each: Configuration, cost: Cost) -> int:
    return 1 if each.setup.device == "cuda" else min(cost.threads, machine.cores())


def _assumed(each: Configuration, cost: Cost) -> float:
    return cost.seconds / (GPU_SPEEDUP if each.setup.device == "cuda" else _threads(each, cost))


def _shortened(each: Configuration) -> Configuration:
    """Its first fold, with so few training images that an epoch is short."""
    split, labels = each.splits[0], each.data.catalogue.labels
    share = TIMED_EPOCH_SECONDS * _epochs(each) / _assumed(each, each.cost)
    if split.quota is None and share < 1 and each.setup.device == "cpu":
        classes = (split.train[labels[split.train] == label] for label in np.unique(labels))
        kept = [images[: max(2, round(share * len(images)))] for images in classes]
        split = replace(split, train=np.sort(np.concatenate(kept)), test=split.test[:1])
    split = replace(split, validation=split.validation[:0])
    method = each.method.load()
    workload = workload_of(each.data, each.patches, method, [split], each.setup.device)
    cost = replace(method.cost(workload), threads=each.cost.threads)
    return replace(each, splits=[split], cost=cost)
