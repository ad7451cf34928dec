"""Images as points: how far one lies from each known class, and how alike two of them are.

The protocols, `predict` and `match` all measure through this file:

    space = fit_space(method, fitted, train, context)
    images, vectors = embed_images(method, fitted, samples, owners, context)
    space.distances(vectors), space.similarity(vectors[first], vectors[second])
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from harness.core.method import Context, Method, Training
from harness.core.samples import Samples
from harness.evaluation.decision import fuse

MOST_DIMENSIONS = 4096
"""A wider embedding is folded down to this by a fixed random projection."""
MOST_SAMPLES = 4096
"""Of the training side, for fitting a space."""
MOST_AXES = 512
CHUNK = 512
"""Samples that are embedded at a time."""
SHRINKAGE = 0.1
"""The ridge on the covariance within classes, as a share of its mean variance."""


@dataclass(frozen=True)
class EmbeddingSpace:
    """Coordinates in which the images of one class vary equally in every direction."""

    centre: np.ndarray
    unit: np.ndarray
    axes: np.ndarray
    """(axes, dimensions): the directions in which the images of one class vary most."""
    damping: np.ndarray
    """The share of each axis that is taken off."""
    means: np.ndarray
    """(classes, dimensions), whitened."""

    @classmethod
    def fit(cls, vectors: np.ndarray, labels: np.ndarray) -> Self:
        """From one vector an image. The labels count from 0, and each occurs."""
        centre = fuse(vectors, labels)[1].mean(axis=0)
        spread = vectors.std(axis=0)
        unit = np.where(spread > 1e-6 * np.abs(centre), spread, np.inf)
        scaled = (vectors - centre) / unit
        means = fuse(scaled, labels)[1]
        within = (scaled - means[labels]) / np.sqrt(len(scaled))
        _, singular, axes = np.linalg.svd(within, full_matrices=False)
        ridge = SHRINKAGE * np.square(within).sum() / within.shape[1] + 1e-12
        damping = 1 - np.sqrt(ridge / (ridge + singular[:MOST_AXES] ** 2))
        axes = axes[:MOST_AXES].astype(np.float32)
        return cls(centre, unit, axes, damping, means - (means @ axes.T * damping) @ axes)

    def distances(self, vectors: np.ndarray) -> np.ndarray:
        """(images, classes), from 0 up. A row's smallest says how unlike every class it is.

        They have one scale in every fold and model of a method, so that a threshold found on the
        stored folds of `open-set` holds for a model trained on all the images.
        """
        return 1 - _directions(self._whitened(vectors)) @ _directions(self.means).T

    def similarity(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Of each row of `first` with the same row of `second`; higher for one source."""
        return (self.directions(first) * self.directions(second)).sum(axis=1)

    def directions(self, vectors: np.ndarray) -> np.ndarray:
        """Rows whose dot products are the similarities: `d @ d.T` compares every pair."""
        return _directions(self._whitened(vectors))

    def arrays(self) -> dict[str, np.ndarray]:
        """For saving without pickle. `EmbeddingSpace(**arrays)` restores it."""
        return dict(vars(self))

    def _whitened(self, vectors: np.ndarray) -> np.ndarray:
        scaled = (vectors - self.centre) / self.unit
        return scaled - (scaled @ self.axes.T * self.damping) @ self.axes


def fit_space(method: Method, fitted: Any, train: Training, context: Context) -> EmbeddingSpace:
    """From the training side that `fitted` came from. Its classes are those of `train.labels`."""
    vectors, labels, _ = embed_training(method, fitted, train, context)
    return EmbeddingSpace.fit(vectors, labels)


def embed_training(
    method: Method, fitted: Any, train: Training, context: Context
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The vector, label and group of each training image, or of a random part of very many."""
    rows = _drawn_rows(train, np.random.default_rng(context.seed))
    owners = train.images[rows]
    _, vectors = embed_images(method, fitted, train.samples[rows], owners, context)
    firsts = rows[np.unique(owners, return_index=True)[1]]
    return vectors, train.labels[firsts], train.groups[firsts]


def embed_images(
    method: Method, fitted: Any, samples: Samples, owners: np.ndarray, context: Context
) -> tuple[np.ndarray, np.ndarray]:
    """The images, sorted, and the mean embedding of each. `owners` has each sample's image."""
    images, places, counts = np.unique(owners, return_inverse=True, return_counts=True)
    sums = None
    for rows, embedded in _embedded(method, fitted, samples, context):
        if sums is None:
            sums = np.zeros((len(images), embedded.shape[1]))
        np.add.at(sums, places[rows], embedded)
    return images, sums / counts[:, None]


def _drawn_rows(train: Training, rng: np.random.Generator) -> np.ndarray:
    """At most about `MOST_SAMPLES`: whole images at random, and as many samples of each class."""
    turn = rng.permutation(train.images.max() + 1)[train.images]
    most = max(MOST_SAMPLES // train.classes, 2)
    members = (np.flatnonzero(train.labels == label) for label in range(train.classes))
    drawn = [rows[np.argsort(turn[rows], kind="stable")[:most]] for rows in members]
    return np.sort(np.concatenate(drawn))


def _embedded(
    method: Method, fitted: Any, samples: Samples, context: Context
) -> Iterator[tuple[slice, np.ndarray]]:
    for start in range(0, len(samples), CHUNK):
        rows = slice(start, start + CHUNK)
        chunk = samples[rows]
        given = method.embed(fitted, chunk, context)
        values = np.asarray(method.score(fitted, chunk, context) if given is None else given)
        if values.ndim != 2 or len(values) != len(chunk) or not np.isfinite(values).all():
            raise ValueError(
                f"{method.name} gave an embedding of shape {values.shape} for {len(chunk)} "
                "samples; `embed` must give a row of finite numbers for each sample, or None"
            )
        yield rows, _narrowed(values)


def _narrowed(values: np.ndarray) -> np.ndarray:
    """A count sketch, which keeps dot products on average."""
    width = values.shape[1]
    if width <= MOST_DIMENSIONS:
        return values
    from scipy.sparse import csr_array

    # The legacy generator's stream is frozen, so a saved space still fits after an upgrade.
    rng = np.random.RandomState(0)
    places = (np.arange(width), rng.permutation(width) % MOST_DIMENSIONS)
    return values @ csr_array((rng.choice([-1.0, 1.0], width), places))


def _directions(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
