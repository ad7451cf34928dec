"""Scoring a fold as usual, and then under each further condition. Runs in a worker."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from harness.core.digest import rng_of
from harness.core.method import Log
from harness.core.records import Condition, Fold
from harness.evaluation.fold import Job, Trial, score_fold
from harness.patches.degrade import degradations
from harness.workers.task import Place

CURVES = {
    "groups": "training groups a class",
    "patches": "training patches an image",
    "test-patches": "test patches an image",
}


def refits(condition: Condition) -> bool:
    return condition.kind == "curve" and condition.axis != "test-patches"


def run_fold(job: Job, place: Place) -> Fold:
    trial = Trial(job, place)
    fitted, fold = _fit_and_score(trial)
    tests = [each for each in job.conditions if not refits(each)]
    tests += [Condition(value, "across", "condition") for value in job.split.further_tests]
    further = {}
    for condition in tests:
        scored = score_fold(trial, fitted, fold.fit_seconds, _test_rows(trial, condition))
        further[condition] = replace(scored, log=Log())
    del fitted  # A network can take gigabytes.
    for condition in job.conditions:
        if condition not in further:
            further[condition] = _fit_and_score(_smaller(job, condition, place))[1]
    named = tuple(
        replace(each, condition=condition, split=fold.split, environment={})
        for condition, each in further.items()
    )
    return replace(fold, further=named, finished=time.time())


def _fit_and_score(trial: Trial) -> tuple[Any, Fold]:
    started = time.perf_counter()
    fitted = trial.fit()
    return fitted, score_fold(trial, fitted, time.perf_counter() - started)


def _test_rows(trial: Trial, condition: Condition) -> np.ndarray:
    split = trial.job.split
    if condition.kind == "across":
        return trial.rows(split.further_tests[condition.name])
    quota = split.quota and split.quota[1]
    if condition.kind == "curve":
        return trial.first_cuts(trial.rows(split.test, quota), int(condition.level or 0))
    [degradation] = degradations(condition.name)
    return trial.rows(split.test, quota, degradation)


def _smaller(job: Job, condition: Condition, place: Place) -> Trial:
    """With a part of the training side. Each level's part holds those of the levels below."""
    level = int(condition.level or 0)
    if condition.axis == "patches":
        return Trial(job, place, most_cuts=level)
    train = job.split.train
    order = rng_of("curve", job.cut.seed, train).permutation(job.groups.max() + 1)
    places, labels = order[job.groups[train]], job.labels[train]
    kept = np.zeros(len(train), bool)
    for label in np.unique(labels):
        last = np.unique(places[labels == label])[:level][-1]
        kept |= (labels == label) & (places <= last)
    return Trial(replace(job, split=replace(job.split, train=train[kept])), place)
