"""Fitting one fold, then scoring altered versions of its test images. Runs in a worker."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from harness.analysis.audit.equalising import Step, altered
from harness.analysis.audit.evidence import EvidenceMap, evidence_map
from harness.core.errors import Inapplicable
from harness.data.colour import channel_of
from harness.evaluation.decision import correctness, fuse
from harness.evaluation.fold import Job, Trial
from harness.patches.cut import images_of, pixels_of
from harness.patches.degrade import Shift
from harness.patches.layout import Placed, place, samples_of
from harness.workers.task import Place


@dataclass(frozen=True)
class StressJob:
    job: Job
    steps: Mapping[int, list[tuple[Step, ...]]]
    """For each image to score, the steps that make each of its versions."""
    mapped: list[int]
    """The images to make an evidence map of."""


@dataclass(frozen=True)
class Stressed:
    scores: dict[int, np.ndarray]
    """For each image, (versions, classes)."""
    patches: list[tuple[int, int, float]]
    """For each single patch: its image, the ninth of the image that holds it, its correctness."""
    maps: list[EvidenceMap]


def stress(task: StressJob, worker: Place) -> Stressed:
    job = task.job
    trial, pixels = Trial(job, worker), pixels_of(job.cut, worker.cache)
    patcher = job.cut.patcher.load() if job.cut.patcher else None
    images, fitted = images_of(job.cut, worker.cache), trial.fit()

    def sample_scores(image: np.ndarray, placed: Placed) -> np.ndarray:
        return trial.score(fitted, samples_of(image, placed, jointly=trial.jointly))

    def image_scores(image: np.ndarray, placed: Placed) -> np.ndarray:
        return _fused(sample_scores(image, placed))

    stressed = Stressed({}, [], [])
    for index, versions in task.steps.items():
        image, placed = images.image(index), trial.layouts.of(index)
        unaltered = sample_scores(image, placed)
        known: dict[tuple[Step, ...], np.ndarray] = {(): _fused(unaltered)}
        for steps in versions:
            if steps in known:
                continue
            version, where = altered(image, steps), placed
            if isinstance(steps[0], Shift):
                # A patcher that follows the scene must follow it here too, or the shift would
                # move the scene within the patches.
                grey = channel_of(version, "grey")
                with suppress(Inapplicable):
                    where = place(patcher, grey, job.cut.seed, pixels.hashes[index].tobytes())
            known[steps] = image_scores(version, where)
        stressed.scores[index] = np.array([known[steps] for steps in versions])
        label = int(job.labels[index])
        if not trial.jointly:
            centres = placed.corners.reshape(-1, 2) + np.array([placed.height, placed.width]) / 2
            ninths = (3 * centres // image.shape[-2:] @ [3, 1]).astype(int).tolist()
            right = correctness(unaltered, np.full(len(unaltered), label)).tolist()
            stressed.patches.extend((index, *pair) for pair in zip(ninths, right, strict=True))
        if index in task.mapped:
            score: Callable[[np.ndarray], np.ndarray] = partial(image_scores, placed=placed)
            stressed.maps.append(evidence_map(index, image, label, score))
    return stressed


def _fused(scores: np.ndarray) -> np.ndarray:
    return fuse(scores, np.zeros(len(scores), int))[1][0]
