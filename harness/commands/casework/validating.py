"""Which folds a model's validation needs, and what follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.analysis.audit.verdict import overall_of
from harness.analysis.casework.dating import calibrate_dating
from harness.analysis.casework.likeness import survey_training
from harness.analysis.casework.matching import calibrate_matching
from harness.analysis.casework.naming import calibrate_naming
from harness.core.errors import InputError
from harness.core.records import Catalogue, Result, Setup, Split
from harness.evaluation.fold import Job
from harness.patches.degrade import augmentations
from harness.planning.configuration import Configuration
from harness.planning.grid.request import Request
from harness.planning.planner import Planner
from harness.protocols import protocols
from harness.store import models
from harness.store.results import Store
from harness.store.validation import Validation
from harness.workers.local import LocalPool

USUAL_FOLDS = 5
MOST_ADDED_REPEATS = 10
FEWEST_GROUPS = 20
"""Summed over the classes."""
FEWEST_OF_A_CLASS = 3
LEAST_DEVICES = {"open-set": 3, "verification": 4}
NO_NAMES = "The model names nothing and states no rate"
NO_RATIOS = "The model cannot weigh a pair"


@dataclass(frozen=True)
class ValidationPlan:
    naming: Configuration | None = None
    matching: Configuration | None = None
    why_no_naming: str = ""
    why_no_matching: str = ""

    @property
    def configurations(self) -> list[Configuration]:
        return [each for each in (self.naming, self.matching) if each]


def plan_validation(
    subject: Configuration, request: Request, store: Store, pool: LocalPool, timeout: float | None
) -> ValidationPlan:
    catalogue = subject.data.catalogue
    if obstacle := _obstacle(catalogue, request):
        return ValidationPlan(None, None, f"{NO_NAMES}: {obstacle}", f"{NO_RATIOS}: {obstacle}")

    def planned(kind: str, degrade: Sequence[str] = ()) -> Configuration | str:
        """With as many folds as the groups allow, unless the user chose. Else, why not."""
        cause = ""
        for folds in [request.folds] if request.folds else range(USUAL_FOLDS, 1, -1):
            asked = replace(request, protocol=kind, folds=folds, degrade=degrade)
            try:
                repeats = _repeats(asked, catalogue)
            except InputError as error:
                cause = " ".join(str(error).split())
            else:
                return Planner(replace(asked, repeats=repeats), store, pool, timeout).one()
        return cause

    devices = 0 if catalogue.ordered else len(catalogue.classes)
    copies = [str(each) for each in augmentations(subject.method.load().augmented_with())]
    naming = planned("open-set" if devices >= LEAST_DEVICES["open-set"] else "k-fold", copies)
    if isinstance(naming, str) and request.folds:
        raise InputError(naming)
    if isinstance(naming, str):
        plan = ValidationPlan(why_no_naming=f"{NO_NAMES}. {naming}")
    elif protocols()[naming.setup.protocol.kind].withholds_classes or _reads_age(subject):
        plan = ValidationPlan(naming)
    else:
        plan = ValidationPlan(WithDistances(**vars(naming)))
    if catalogue.ordered:
        return replace(plan, why_no_matching=f"{NO_RATIOS}: its classes are periods, not devices.")
    if devices < LEAST_DEVICES["verification"]:
        cause = "that needs four devices, two to train on and two to compare. Add more devices."
        return replace(plan, why_no_matching=f"{NO_RATIOS}: {cause}")
    if isinstance(matching := planned("verification"), str):
        return replace(plan, why_no_matching=f"{NO_RATIOS}. {matching}")
    return replace(plan, matching=matching)


def calibrate(plan: ValidationPlan, store: Store, folder: Path) -> Validation:
    """Once the plan's folds are stored. The training images' measures are saved in `folder`."""
    found = Validation(why_no_naming=plan.why_no_naming, why_no_matching=plan.why_no_matching)
    if not plan.configurations:
        return found
    subject = plan.configurations[0]
    likeness, unlike = survey_training(subject.data, subject.setup.seed)
    models.save_arrays(folder, models.LIKENESS, likeness.arrays())
    if plan.matching:
        found.matching = calibrate_matching(_result(plan.matching, store))
    if plan.naming is None:
        return found
    result = _result(plan.naming, store)
    found.naming = calibrate_naming(result, unlike)
    if result.catalogue.ordered:
        found.dating = calibrate_dating(result)
    if copies := augmentations(subject.method.load().augmented_with()):
        likeness, unlike = survey_training(subject.data, subject.setup.seed, copies)
        models.save_arrays(folder, models.DEGRADED, likeness.arrays())
        asked = [each for each in result.conditions() if each.condition in plan.naming.conditions]
        folds = tuple(fold for each in asked for fold in each.folds)
        found.degraded = calibrate_naming(replace(result, folds=folds), unlike)
    return found


def _repeats(request: Request, catalogue: Catalogue) -> int:
    """Those asked for, or as many as it takes for every two devices to be rivals in some fold."""
    for repeats in range(request.repeats or 1, (request.repeats or 1) + MOST_ADDED_REPEATS):
        grid, _ = replace(request, repeats=repeats).amended_grid()
        splits = grid.chosen_protocol().splits(catalogue, grid.seed)
        classes = np.arange(len(catalogue.classes))
        trained = np.array([np.isin(classes, catalogue.labels[split.train]) for split in splits])
        if request.protocol != "open-set" or (trained.T @ trained).all():
            return repeats
    raise InputError("With so few folds, some two devices are never trained on together.")


def _result(planned: Configuration, store: Store) -> Result:
    return store.result(planned.setup.key).first(planned.setup.protocol.repeats)


def audit_of(subject: Setup, results: list[Result]) -> tuple[str, str] | None:
    """The least favourable stored audit of this patcher and method on these images."""

    def configuration(setup: Setup) -> list[Any]:
        parts = [(part.name, part.params) for part in (setup.patcher, setup.method)]
        return [setup.dataset_digest, setup.channel, parts]

    audits = [
        overall_of(result.audit.rows)
        for result in results
        if result.audit and configuration(result.setup) == configuration(subject)
    ]
    return min(audits, key=lambda audit: (audit[0] != "failed", audit[0] == "passed"), default=None)


class WithDistances(Configuration):
    """A k-fold whose folds also hold each image's distances, as those of `open-set` do."""

    def missing(self, store: Store) -> list[Split]:
        lacking = {(split.repeat, split.fold) for split in super().missing(store)}
        stored = store.folds(self.setup.key)
        lacking |= {(fold.repeat, fold.fold) for fold in stored if "distances" not in fold.arrays}
        return [split for split in self.splits if (split.repeat, split.fold) in lacking]

    def job(self, split: Split) -> Job:
        return replace(super().job(split), distances=True)


def _reads_age(subject: Configuration) -> bool:
    """Such a method scores one device's defects, which say nothing of another device."""
    return subject.data.catalogue.ordered and subject.method.load().position_bound()


def _obstacle(catalogue: Catalogue, request: Request) -> str:
    if request.repeats == 0:
        return "it was trained with --repeats 0, which skips its validation."
    if len(catalogue.classes) < 2:
        return "it has one class, and a validation needs two. Add images from other devices."
    groups = np.bincount(np.unique([catalogue.labels, catalogue.groups], axis=1)[0])
    if groups.sum() < FEWEST_GROUPS or groups.min() < FEWEST_OF_A_CLASS:
        return (
            f"its images are too few to measure its errors. That needs {FEWEST_OF_A_CLASS} groups "
            f"(pages or scenes) in each class and {FEWEST_GROUPS} over all classes; it has "
            f"{groups.min()} in '{catalogue.classes[groups.argmin()]}' and {groups.sum()} in all."
        )
    return ""
