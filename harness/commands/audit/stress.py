"""Fitting one fold, then scoring altered versions of its test images. Runs in a worker."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from harness.commands.audit.alterations import ALTERATIONS, erase, like
from harness.core.records import Fold
from harness.data.pack import Pack
from harness.evaluation.fold import Job, Trial, score_fold
from harness.patches.cut import pixels_of
from harness.patches.layout import samples_of
from harness.workers.task import Place

MOST_IMAGES = 200
"""Of a fold's test images, how many are altered for the checks that only inform."""
UNALTERED = "unaltered"
AVERAGES = ("average", "constant", "smoothed")


@dataclass(frozen=True)
class Stressed:
    erased: Fold
    answers: dict[Any, list[tuple[int, int]]]
    """(true class, class named), for each alteration and for each (row, column) of thirds."""


def erased(job: Job) -> Job:
    return replace(job, cut=replace(job.cut, alter=erase))


def stress(job: Job, place: Place) -> Stressed:
    trial, pack = Trial(job, place), pixels_of(job.cut, place.cache).pack
    fitted = trial.fit()
    answers: dict[Any, list[tuple[int, int]]] = defaultdict(list)

    def answer(name: str, image: np.ndarray, index: int) -> np.ndarray:
        samples = samples_of(image, trial.layouts.of(index), jointly=trial.jointly)
        scores = trial.score(fitted, samples)
        answers[name].append((int(job.labels[index]), int(scores.mean(axis=0).argmax())))
        return scores

    tested = np.random.default_rng(job.seed).permutation(job.split.test)[:MOST_IMAGES]
    for index in tested.tolist():
        image, placed = pack.image(index), trial.layouts.of(index)
        scores = answer(UNALTERED, image, index)
        if not trial.jointly:
            centres = placed.corners.reshape(-1, 2) + np.array([placed.height, placed.width]) / 2
            for third, named in zip(
                (3 * centres // image.shape), scores.argmax(axis=1), strict=True
            ):
                answers[int(third[0]), int(third[1])].append((int(job.labels[index]), int(named)))
        for alterations in ALTERATIONS.values():
            for name, alter in alterations.items():
                answer(name, alter(image), index)
    if (pack.shapes == pack.shapes[0]).all():
        for label in np.unique(job.labels[tested]):
            members = tested[job.labels[tested] == label].tolist()
            for name, image in zip(AVERAGES, _averages(pack, members), strict=True):
                answer(name, image, members[0])
    return Stressed(score_fold(Trial(erased(job), place), fitted), dict(answers))


def _averages(pack: Pack, members: list[int]) -> list[np.ndarray]:
    """Averaging keeps what is fixed to the sensor; the other two versions take that away."""
    from scipy.ndimage import median_filter

    first = pack.image(members[0])
    total = np.zeros(first.shape, np.float32)
    for index in members:
        total += pack.image(index)
    average = like(first, total / len(members))
    return [average, np.full_like(average, round(average.mean())), median_filter(average, 5)]
