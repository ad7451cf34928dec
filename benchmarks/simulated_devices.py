"""Simulated embeddings of devices, run through the real protocols that withhold devices."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from harness.core.method import Context, Method, Training
from harness.core.records import Catalogue, Fold, Part, Result, Setup
from harness.core.samples import Samples
from harness.evaluation.embedding import EmbeddingSpace
from harness.evaluation.likelihood_ratio import Calibration
from harness.evaluation.withheld import WithheldScorer
from harness.protocols import Protocol

DIMENSIONS = 12


class NearestMean(Method):
    """Its samples are already embeddings."""

    name = "nearest-mean"

    def fit(self, train: Training, context: Context) -> np.ndarray:
        vectors = self.embed_samples(None, train.samples, context)
        return np.array([vectors[train.labels == c].mean(axis=0) for c in range(train.classes)])

    def score(self, fitted: np.ndarray, samples: Samples, context: Context) -> np.ndarray:
        vectors = self.embed_samples(fitted, samples, context)
        return -np.square(vectors[:, None] - fitted).sum(axis=2)

    def embed_samples(self, fitted: Any, samples: Samples, context: Context) -> np.ndarray:
        return samples.pixels()[:, 0, 0]


@dataclass(frozen=True)
class Devices:
    """An image is its device's trace, plus its page's content, plus noise."""

    devices: int = 9
    pages: int = 20
    """Of each device."""
    shared: bool = True
    """Whether every device scans the same pages."""
    trace: float = 1.5
    content: float = 0.7
    twins: int = 0
    """How many pairs of devices are of one model, and have nearly the same trace."""

    def catalogue(self) -> Catalogue:
        labels = np.arange(self.devices).repeat(self.pages)
        groups = np.arange(len(labels)) % (self.pages if self.shared else len(labels))
        classes = [f"twin{i // 2}-{i % 2 + 1}" for i in range(2 * self.twins)]
        classes += [f"single{i}" for i in range(len(classes), self.devices)]
        return Catalogue(
            digest=repr(self),
            names=np.array([f"{classes[y]}/{g}.png" for y, g in zip(labels, groups, strict=True)]),
            labels=labels,
            groups=groups,
            classes=tuple(classes),
            group_names=tuple(f"page{g}" for g in range(groups.max() + 1)),
            ordered=False,
            preview=np.zeros((8, 8), np.uint8),
            preview_shape=(8, 8),
        )

    def vectors(self, catalogue: Catalogue, seed: int, draw: int = 0) -> np.ndarray:
        """`seed` decides the devices and the pages, and `draw` only the noise."""
        rng = np.random.default_rng(seed)
        traces = rng.normal(size=(self.devices, DIMENSIONS))
        # Some devices leave a stronger trace than others.
        traces *= rng.lognormal(0, 0.3, (self.devices, 1))
        for first in range(0, 2 * self.twins, 2):
            traces[first + 1] = traces[first] + 0.2 * traces[first + 1]
        content = rng.normal(size=(len(catalogue.group_names), DIMENSIONS))
        signal = self.trace * traces[catalogue.labels] + self.content * content[catalogue.groups]
        return np.random.default_rng([seed, draw, 1]).normal(signal)


class Uncalibrated(WithheldScorer):
    """Leaves out the inner splits. They take most of the time, and change no AUROC or EER."""

    _calibration = Calibration(0.0, 0.0, 0.0, 0.0)

    @cached_property
    def _space(self) -> EmbeddingSpace:
        return EmbeddingSpace.fit(*self._training[:2])


def run(
    catalogue: Catalogue,
    vectors: np.ndarray,
    protocol: Protocol,
    name: str = "a",
    seed: int = 0,
    scoring: type[WithheldScorer] = WithheldScorer,
) -> Result:
    method, context, samples = NearestMean(), Context(seed), Samples.of(vectors[:, None])
    labels, groups, folds = catalogue.labels, catalogue.groups, []
    for split in protocol.splits(catalogue, seed):
        known, own_labels = np.unique(labels[split.train], return_inverse=True)
        train = Training.of(vectors[split.train, None], own_labels, groups[split.train])
        fitted = method.fit(train, context)
        scores = np.full((len(split.test), len(catalogue.classes)), -np.inf)
        scores[:, known] = method.score(fitted, samples[split.test], context)
        scorer = scoring(method, fitted, train, context, known)
        folds.append(
            Fold(
                repeat=split.repeat,
                fold=split.fold,
                split=split.digest,
                tested=split.test,
                scores=scores,
                sample_accuracy=0.0,
                train_images=len(split.train),
                train_samples=len(split.train),
                test_samples=len(split.test),
                fit_seconds=0.1,
                score_seconds=0.1,
                finished=1.0,
                log=context.log,
                environment={},
                arrays=scorer.arrays(samples[split.test], scores, split.test, labels, groups),
            )
        )
    setup = Setup(
        key=f"{name}-{protocol.kind}",
        identity=f"{name}-{protocol.kind}",
        dataset=Part(label="devices", name="devices"),
        patcher=Part(label="whole", name="whole"),
        method=Part(label=name, name=name),
        family="baseline",
        dataset_digest=catalogue.digest,
        simulated=True,
        grouping="pages",
        channel="grey",
        protocol=protocol.record(),
        seed=seed,
        device="cpu",
        precision="full",
        command="",
        created=1.0,
    )
    return Result(setup, catalogue, tuple(folds))
