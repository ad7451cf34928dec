"""The work of an audit: measure the data, stress the fitted method, and judge both."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from harness.analysis.audit import metadata, notes
from harness.analysis.audit.answers import ERASE, SHIFT, Answers
from harness.analysis.audit.equalising import Step, equalisations
from harness.analysis.audit.evidence import EvidenceMap
from harness.analysis.audit.overall import judge
from harness.analysis.audit.permutation import check_luck, permute, shuffled_p
from harness.analysis.audit.survey import Survey, choose_images, survey_of
from harness.analysis.audit.verdict import Verdict
from harness.analysis.summary import interval
from harness.commands.audit.stress import Stressed, StressJob, stress
from harness.core.digest import rng_of
from harness.core.records import Result
from harness.planning.configuration import Configuration
from harness.protocols import protocols
from harness.workers.task import Task

MAPPED_IMAGES = 4

RunTasks = Callable[[Sequence[Task]], list[Any]]
"""Gives each task's answer, in order."""


@dataclass(frozen=True)
class Examination:
    verdicts: list[Verdict]
    """The overall one first."""
    maps: list[EvidenceMap]


def examine(
    subject: Configuration, result: Result, run: RunTasks, permutations: int = 0
) -> Examination:
    """`result` holds the subject's folds. This fits one repeat again, and one a permutation."""
    data, rng = subject.data, rng_of("audit", subject.setup.seed)
    splits = [split for split in subject.splits if split.repeat == 1]
    colour = data.colour_pixels if subject.patches.cut.colour else None
    pack = (colour or data.pixels).pack
    survey = survey_of(pack, data.catalogue, splits, rng)
    equalised = equalisations(survey, pack)
    steps: list[list[tuple[Step, ...]]] = [
        [(), (ERASE,), (SHIFT,), *(each.steps[label] for each in equalised)]
        for label in survey.labels
    ]
    versions = len(steps[0])
    few = choose_images(survey.labels, survey.groups, notes.ROBUSTNESS_IMAGES, rng)
    for place in few:
        steps[place] += [(degradation,) for degradation in notes.ROBUSTNESS]

    mapped, tasks = _mapped_images(survey, rng), []
    for split in splits:
        tested = {
            int(survey.images[i]): steps[i] for i in np.flatnonzero(survey.folds == split.fold)
        }
        task = subject.task(split)
        tasks.append(
            replace(task, function=stress, argument=StressJob(task.argument, tested, mapped))
        )
    folds: list[Stressed] = run(tasks)
    by_image = {image: scores for fold in folds for image, scores in fold.scores.items()}
    scores = [by_image[image] for image in survey.images.tolist()]
    unaltered, erased, shifted, *rest = np.stack([each[:versions] for each in scores], axis=1)
    answers = Answers(survey, unaltered, erased, shifted, list(zip(equalised, rest, strict=True)))
    degraded = np.stack([[scores[i][0], *scores[i][versions:]] for i in few], axis=1)

    first = interval(result.first(1)).mean
    p = shuffled_p(unaltered, survey.labels, survey.groups, rng)
    refitted = _refitted_scores(subject, run, permutations, first)
    luck = check_luck(interval(result), survey.chance, p, first, refitted)
    telling = metadata.telling_facts(metadata.facts_of(data), data)
    # Patches of one size hide the images' sizes from the method.
    reaching = ["depth", "dpi"] if subject.workload.uniform else ["depth", "dpi", "size"]
    overall, *checks = judge(answers, luck, [name for name in reaching if name in telling])
    verdicts = [
        overall,
        metadata.check_metadata(telling),
        metadata.check_duplicates(data),
        *checks,
        *notes.robustness_notes(degraded, survey.labels[few]),
        notes.position_note([p for fold in folds for p in fold.patches], data.catalogue.labels),
        notes.limits_note(ordered=data.catalogue.ordered, position_bound=answers.position_bound),
    ]
    maps = sorted((each for fold in folds for each in fold.maps), key=lambda each: each.image)
    return Examination(verdicts, maps)


def _mapped_images(survey: Survey, rng: np.random.Generator) -> list[int]:
    """Drawn at random, whatever the method made of them, from as many classes as can be."""
    labels = np.resize(rng.permutation(np.unique(survey.labels)), MAPPED_IMAGES)
    chosen: list[int] = []
    for label, count in zip(*np.unique(labels, return_counts=True), strict=True):
        chosen += rng.permutation(survey.images[survey.labels == label])[:count].tolist()
    return chosen


def _refitted_scores(
    subject: Configuration, run: RunTasks, permutations: int, real: float
) -> list[float]:
    """Cross-validations on shuffled labels. The first that does as well settles the verdict."""
    catalogue, setup = subject.data.catalogue, subject.setup
    protocol = protocols()[setup.protocol.kind](repeats=1, **setup.protocol.settings)
    scores: list[float] = []
    while len(scores) < permutations and max(scores, default=-1) < real:
        rng = rng_of("permutation", setup.seed, len(scores))
        shuffled = replace(catalogue, labels=permute(catalogue.labels, catalogue.groups, rng))
        permuted = replace(subject, data=replace(subject.data, catalogue=shuffled))
        folds = run([permuted.task(split) for split in protocol.splits(shuffled, setup.seed)])
        scores.append(interval(Result(setup, shuffled, tuple(folds)).first(1)).mean)
    return scores
