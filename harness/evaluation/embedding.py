"""Images as points: how far one lies from each known class, and how alike two of them are.

The protocols, `predict` and `match` all measure through this file:

    space = fit_space(method, fitted, train, context)
    images, vectors = embed_images(method, fitted, samples, owners, context)
    space.distances(vectors), space.similarities(vectors)
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist

from harness.core.dealing import deal_groups
from harness.core.method import Context, Method, Training
from harness.core.samples import Samples
from harness.evaluation.decision import fuse

MOST_DIMENSIONS = 4096
"""A wider embedding is folded down to this by a fixed random projection."""
MOST_SAMPLES, MOST_IMAGES = 4096, 1024
"""Of the training side, for fitting a space."""
LEAST_IMAGES = 8
"""Of a class, where it has so many, whatever those limits."""
CHUNK = 512
"""Samples that are embedded at a time."""
DISTANCE_SHRINKAGE = 0.01
"""The ridge on the covariance within classes, as a share of its mean variance."""
SIMILARITY_SHRINKAGE = 0.003
"""The same as a share of its total variance, which in many dimensions is far more: only the
strongest variation of the known devices carries over to two new ones."""
STRETCH = 2.0
"""Of the directions in which the known classes differ: new devices tend to differ there too."""
LEVELLING = 0.5
"""For similarities, each of those directions is also divided by this power of the classes' spread
on it. Otherwise one known device that is unlike the rest makes all new ones look alike."""
MOST_LEVELLED = 3.0
"""The largest factor from that: between two classes that hardly differ, the direction is noise."""
OFFSET = 0.1
"""One more coordinate, the same for all, so that directions differ even in one dimension."""
INNER_FOLDS = 4
FROM_SCORES = "none: the scores stand in"


@dataclass(frozen=True)
class EmbeddingSpace:
    """Coordinates in which the images of one class vary about equally in every direction."""

    centre: np.ndarray
    unit: np.ndarray
    axes: np.ndarray
    variances: np.ndarray
    """The principal axes of the standardised vectors within classes, and the variance on each."""
    means: np.ndarray
    """(classes, dimensions), standardised."""
    typical: float = 1.0
    """The unit of distances."""

    @classmethod
    def fit(
        cls,
        vectors: np.ndarray,
        labels: np.ndarray,
        groups: np.ndarray | None = None,
        spread: np.ndarray | None = None,
    ) -> Self:
        """From one vector an image. The labels count from 0, and each occurs.

        Without `groups`, distances are in no particular unit. `spread` standardises the vectors in
        place of their own standard deviation.
        """
        means = fuse(vectors, labels)[1]
        centre = means.mean(axis=0)
        spread = vectors.std(axis=0) if spread is None else spread
        unit = np.where(spread > 1e-6 * np.abs(centre), spread, np.inf)
        axes, variances = _principal_axes((vectors - means[labels]) / unit)
        typical = 1.0 if groups is None else _typical_distance(vectors, labels, groups)
        return cls(centre, unit, axes, variances, (means - centre) / unit, typical)

    def distances(self, vectors: np.ndarray) -> np.ndarray:
        """(images, classes). A row's smallest says how unlike every class the image is.

        A typical new image of a known device lies at about 1 from its class, in every fold and
        model. So a threshold found on the folds of `open-set` suits a model of all the images.
        The distance is the geometric mean of the Euclidean one and that between directions.
        """
        ridge = self._ridge(DISTANCE_SHRINKAGE / len(self.centre))
        points, means, _ = self._coordinates(vectors, ridge, levelling=0)
        lengths = cdist(points, means), cdist(_directions(points), _directions(means))
        return np.sqrt(lengths[0] * lengths[1]) / self.typical

    def points(self, vectors: np.ndarray) -> np.ndarray:
        """For `similarity`. Their unit is the spread within a class, so folds and models agree."""
        points, _, spread = self._coordinates(vectors, self._ridge(SIMILARITY_SHRINKAGE), LEVELLING)
        return points / spread

    def similarities(self, vectors: np.ndarray) -> np.ndarray:
        """(images, images): higher for two images from one source."""
        points = self.points(vectors)
        products = points @ points.T
        return similarity(products, products.diagonal()[:, None], products.diagonal())

    def arrays(self) -> dict[str, Any]:
        """For saving without pickle. `EmbeddingSpace(**arrays)` restores it."""
        return dict(vars(self))

    def _ridge(self, share: float) -> float:
        return float(share * self.variances.sum() + 1e-12)

    def _coordinates(
        self, vectors: np.ndarray, ridge: float, levelling: float
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Of the vectors and of the classes' means, and the training images' spread about those."""
        classes = len(self.means)
        points = np.vstack([self.means, (vectors - self.centre) / self.unit])
        damping = 1 - np.sqrt(ridge / (ridge + self.variances))
        points -= (points @ self.axes.T * damping) @ self.axes
        between, variances = _principal_axes(points[:classes])
        within = self.variances / (ridge + self.variances)
        square = within.sum()
        if len(variances):
            levelled = (np.median(variances) / variances) ** (levelling / 2)
            stretches = STRETCH * np.minimum(levelled, MOST_LEVELLED)
            points += (points @ between.T * (stretches - 1)) @ between
            square += within @ (self.axes @ between.T) ** 2 @ (stretches**2 - 1)
        offset = np.full((len(points), 1), OFFSET * STRETCH * np.sqrt(variances.sum()))
        points = np.hstack([points, offset]) / np.sqrt(ridge)
        return points[classes:], points[:classes], float(np.sqrt(square)) or 1.0


def similarity(products: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From the dot products of pairs of points, and each point's product with itself.

    It is minus the logarithm of their distance, in which a straight line fits the log likelihood
    ratio. As for `distances`, that is the geometric mean of the Euclidean distance and the one
    between directions.
    """
    euclidean = first + second - 2 * products
    of_directions = 2 - 2 * products / np.maximum(np.sqrt(first * second), 1e-300)
    return -np.log(euclidean.clip(1e-9) * of_directions.clip(1e-9)) / 4


def fit_space(method: Method, fitted: Any, train: Training, context: Context) -> EmbeddingSpace:
    """From the training side that `fitted` came from. Its classes are those of `train.labels`."""
    return EmbeddingSpace.fit(*embed_training(method, fitted, train, context))


def embed_training(
    method: Method, fitted: Any, train: Training, context: Context
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The vector, label and group of each training image, or of a random part of very many."""
    rows = _drawn_rows(train.images, train.labels, np.random.default_rng(context.seed))
    owners = train.images[rows]
    _, vectors = embed_images(method, fitted, train.samples[rows], owners, context)
    firsts = rows[np.unique(owners, return_index=True)[1]]
    return vectors, train.labels[firsts], train.groups[firsts]


def embed_images(
    method: Method, fitted: Any, samples: Samples, owners: np.ndarray, context: Context
) -> tuple[np.ndarray, np.ndarray]:
    """The images, sorted, and the mean embedding of each. `owners` has each sample's image."""
    images, places, counts = np.unique(owners, return_inverse=True, return_counts=True)
    sums = np.empty((0, 0))
    for rows, embedded in _embedded(method, fitted, samples, context):
        if rows.start == 0:
            sums = np.zeros((len(images), embedded.shape[1]))
        np.add.at(sums, places[rows], embedded)
    return images, sums / counts[:, None]


def _drawn_rows(owners: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Whole images at random, within each class's equal share of the limits, or a few."""
    classes, drawn = labels.max() + 1, []
    for label in range(classes):
        images, counts = np.unique(owners[labels == label], return_counts=True)
        order = rng.permutation(len(images))[: max(MOST_IMAGES // classes, LEAST_IMAGES)]
        affordable = np.searchsorted(counts[order].cumsum(), MOST_SAMPLES // classes, "right")
        drawn.append(images[order[: max(affordable, LEAST_IMAGES)]])
    return np.flatnonzero(np.isin(owners, np.concatenate(drawn)))


def _principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The axes about zero on which the rows vary, and the mean square on each."""
    wide = len(rows) < rows.shape[1]
    squares, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = squares > max(1e-10 * squares[-1], 1e-20)
    squares, axes = squares[kept], vectors[:, kept].T
    if wide:
        axes = axes @ rows / np.sqrt(squares)[:, None]
    return axes, squares / len(rows)


def _typical_distance(vectors: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> float:
    """The median from an image to its class, in spaces that were fitted without its group."""
    sides = deal_groups(labels, groups, [1] * INNER_FOLDS, np.random.default_rng(0))
    found: list[float] = []
    for side in np.unique(sides):
        held = sides == side
        if set(labels[~held]) == set(labels):
            distances = EmbeddingSpace.fit(vectors[~held], labels[~held]).distances(vectors[held])
            found += distances[np.arange(held.sum()), labels[held]].tolist()
    return float(np.median(found or [1.0])) or 1.0


def _embedded(
    method: Method, fitted: Any, samples: Samples, context: Context
) -> Iterator[tuple[slice, np.ndarray]]:
    for start in range(0, len(samples), CHUNK):
        rows = slice(start, start + CHUNK)
        chunk = samples[rows]
        given = method.embed_samples(fitted, chunk, context)
        if given is None:
            context.log.note(embedding=FROM_SCORES)
        values = np.asarray(method.score(fitted, chunk, context) if given is None else given)
        if values.ndim != 2 or len(values) != len(chunk) or not np.isfinite(values).all():
            raise ValueError(
                f"{method.name} gave an embedding of shape {values.shape} for {len(chunk)} "
                "samples; `embed_samples` must give a row of finite numbers a sample, or None"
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
