"""One job: fit on one side of a split, and score the other. Runs in a worker."""

import json
import random
import sys
import time
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from harness.core.dealing import draw
from harness.core.digest import rng_of, seed_of
from harness.core.machine import environment
from harness.core.method import Context, Method, Training, Workload
from harness.core.records import Condition, Fold, Split
from harness.core.samples import Samples
from harness.evaluation.decision import correctness, fuse
from harness.evaluation.withheld import WithheldScorer
from harness.patches.cut import Cut, Layouts, load_layouts, load_samples
from harness.patches.degrade import Degradation, augmentations
from harness.patches.versions import joined, load_degraded
from harness.registry.fingerprint import NO_EFFECT_ON_SCORES, code_digest
from harness.registry.shipping import Shipped
from harness.registry.sources import closure
from harness.workers.task import Place


@dataclass(frozen=True)
class Job:
    """One fold as plain data, which can be sent to any worker."""

    cut: Cut
    method: Shipped[Method]
    workload: Workload
    precision: str
    labels: np.ndarray
    groups: np.ndarray
    ordered: bool
    split: Split
    coordinates: tuple[int, str, str]
    """The run's seed, and the names of the patcher and the method."""
    conditions: tuple[Condition, ...] = ()
    distances: bool = False
    """Store each image's distances from the classes, although no class is withheld."""

    @property
    def seed(self) -> int:
        return seed_of(*self.coordinates, self.split.repeat, self.split.fold)


@cache
def core_digest() -> str:
    """Of the code that turns images and a method into a fold's scores."""
    return code_digest(
        closure(["harness.evaluation.conditions"], own={"harness"}, skip=NO_EFFECT_ON_SCORES)
    )


class Trial:
    """A job with its method and samples loaded, ready to fit and score."""

    def __init__(self, job: Job, place: Place, most_cuts: int | None = None) -> None:
        """`most_cuts` limits the patcher's samples of each training image."""
        self.job, self._cache, self._most_cuts = job, place.cache, most_cuts
        if job.cut.core != core_digest():
            raise RuntimeError("this worker has another version of forensic-harness than the run")
        self.method = job.method.load()
        if (precision := self.method.precision_on(job.workload)) != job.precision:
            raise RuntimeError(
                f"this worker would compute in {precision} and the run is in {job.precision}; "
                "on mixed hardware, set precision=float32"
            )
        self.jointly = self.method.reads() == "slots"
        self.layouts: Layouts = load_layouts(job.cut, place.cache)
        self.samples = load_samples(
            job.cut, place.cache, jointly=self.jointly, owner=job.method.inputs
        )
        self.per_cut = 1 if self.jointly else self.layouts.slots
        self.images = np.repeat(self.layouts.images, self.per_cut)
        self.context = Context(job.seed, job.workload.device, place.threads)
        self.known = np.unique(job.labels[job.split.train])
        """The classes of the training side, which the method knows as 0, 1 and so on."""
        self._withheld: WithheldScorer | None = None
        self._versions: dict[Degradation | None, tuple[Layouts, int]] = {None: (self.layouts, 0)}
        """Where each version of the images is cut, and its first row in `samples`."""

    def rows(
        self, images: np.ndarray, quota: int | None = None, degradation: Degradation | None = None
    ) -> np.ndarray:
        """The samples of these images; under a quota, the same ones for every method."""
        layouts, first = self._version(degradation)
        cuts = np.flatnonzero(np.isin(layouts.images, images))
        if quota is not None:
            rng, labels = rng_of("quota", self.job.cut.seed, images), self.job.labels
            # A part of the training side, or degraded text, may have fewer samples.
            fewest = np.unique(labels[layouts.images[cuts]], return_counts=True)[1].min()
            cuts = draw(cuts, labels[layouts.images[cuts]], min(quota, fewest), rng)
        return first + (cuts[:, None] * self.per_cut + np.arange(self.per_cut)).ravel()

    def first_cuts(self, rows: np.ndarray, most: int | None) -> np.ndarray:
        """The rows of at most so many cuts an image, drawn alike for every method and number."""
        if most is None:
            return rows
        cuts = rng_of("cuts", self.job.cut.seed).permutation(np.unique(rows // self.per_cut))
        cuts = cuts[np.argsort(self.images[cuts * self.per_cut], kind="stable")]
        images = self.images[cuts * self.per_cut]
        within_image = np.arange(len(cuts)) - np.searchsorted(images, images)
        return rows[np.isin(rows // self.per_cut, cuts[within_image < most])]

    def _version(self, degradation: Degradation | None) -> tuple[Layouts, int]:
        """The samples of degraded images are appended to `samples` when first asked for."""
        if degradation not in self._versions:
            assert degradation is not None
            cut, owner = self.job.cut, self.job.method.inputs
            layouts, samples = load_degraded(
                cut, degradation, self._cache, jointly=self.jointly, owner=owner
            )
            self._versions[degradation] = layouts, len(self.samples)
            self.samples = joined(self.samples, samples)
            self.images = np.append(self.images, np.repeat(layouts.images, self.per_cut))
        return self._versions[degradation]

    def training(self, rows: np.ndarray, validation: Training | None = None) -> Training:
        job, images = self.job, self.images[rows]
        return Training(
            samples=self.samples[rows],
            labels=np.searchsorted(self.known, job.labels[images]),
            groups=job.groups[images],
            images=images,
            cuts=rows // self.per_cut,
            classes=len(self.known),
            ordered=job.ordered,
            strips=job.workload.strips,
            validation=validation,
        )

    @cached_property
    def train_rows(self) -> np.ndarray:
        return self._train_rows(None)

    def _train_rows(self, degradation: Degradation | None) -> np.ndarray:
        split = self.job.split
        rows = self.rows(split.train, split.quota and split.quota[0], degradation)
        return self.first_cuts(rows, self._most_cuts)

    @cached_property
    def train(self) -> Training:
        """The training side, with any degraded copies."""
        withheld = self.job.split.validation
        validation = self.training(self.rows(withheld)) if withheld.size else None
        copies = map(self._train_rows, augmentations(self.method.augmented_with()))
        parts = [self.train_rows, *copies]
        versions = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        train = self.training(np.concatenate(parts), validation)
        images = train.images + versions * len(self.job.labels)
        return replace(train, images=images, versions=versions)

    def fit(self) -> Any:
        job, train = self.job, self.train
        fitted = fit_method(self.method, train, self.context)
        if job.distances or not np.isin(job.labels[job.split.test], self.known).all():
            self._withheld = WithheldScorer(self.method, fitted, train, self.context, self.known)
        return fitted

    def score(self, fitted: Any, samples: Samples) -> np.ndarray:
        """A column for each class of the dataset, with minus infinity for a withheld one."""
        known = score_samples(self.method, fitted, samples, self.context, len(self.known))
        scores = np.full((len(samples), self.job.workload.classes), -np.inf)
        scores[:, self.known] = known
        return scores

    def arrays(self, rows: np.ndarray, scores: np.ndarray) -> dict[str, np.ndarray]:
        """What a fold stores of these test samples beside their scores, after `fit`."""
        if self._withheld is None:
            return {}
        job, samples = self.job, self.samples[rows]
        return self._withheld.arrays(samples, scores, self.images[rows], job.labels, job.groups)


def fit_method(method: Method, train: Training, context: Context) -> Any:
    """Also seeds the global generators, for plugins that use them."""
    random.seed(context.seed)
    np.random.seed(context.seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(context.seed)
    fitted = method.fit(train, context)
    if torch or "torch" not in sys.modules:
        return fitted
    # The fit imported torch itself and so ran unseeded, which later ones in this process do not.
    for logged in vars(context.log).values():
        logged.clear()
    return fit_method(method, train, context)


def score_samples(
    method: Method, fitted: Any, samples: Samples, context: Context, classes: int
) -> np.ndarray:
    scores = np.asarray(method.score(fitted, samples, context), np.float64)
    if scores.shape != (len(samples), classes):
        raise ValueError(
            f"{method.name} gave scores of shape {scores.shape}; it must give a row a sample and "
            f"a column a class, here {(len(samples), classes)}"
        )
    if not np.isfinite(scores).all():
        raise ValueError(
            f"{method.name} gave NaN or infinite scores; guard its divisions and logarithms, "
            "or lower its learning rate"
        )
    return scores


def score_fold(
    trial: Trial, fitted: Any, fit_seconds: float = 0.0, rows: np.ndarray | None = None
) -> Fold:
    """`rows` are the samples to score, in place of those of the split's test side."""
    job, split = trial.job, trial.job.split
    if rows is None:
        rows = trial.rows(split.test, split.quota and split.quota[1])
    # Images are listed class by class, so their order would give the labels away.
    rows = np.random.default_rng(job.seed).permutation(rows)
    started = time.perf_counter()
    scores = trial.score(fitted, trial.samples[rows])
    arrays = trial.arrays(rows, scores)
    score_seconds = time.perf_counter() - started
    try:
        json.dumps(vars(trial.context.log))
    except TypeError as error:
        raise ValueError(f"a logged table may hold only numbers and text: {error}") from None
    tested, fused = fuse(scores, trial.images[rows])
    return Fold(
        repeat=split.repeat,
        fold=split.fold,
        split=split.digest,
        tested=tested,
        scores=fused,
        sample_accuracy=float(correctness(scores, job.labels[trial.images[rows]]).mean()),
        train_images=len(np.unique(trial.images[trial.train_rows])),
        train_samples=len(trial.train_rows),
        test_samples=len(rows),
        fit_seconds=fit_seconds,
        score_seconds=score_seconds,
        finished=time.time(),
        log=trial.context.log,
        environment=environment(job.workload.device) | {"threads": str(trial.context.threads)},
        arrays=arrays,
    )
