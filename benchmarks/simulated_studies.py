"""Many simulated studies at once: features with a known truth, and classifiers really fitted."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from harness.core.records import Catalogue, Split
from harness.protocols import protocols

FEATURES = 8
GROUP_SHARE = 0.3
"""Of a feature's variance within a class, the share that the images of one group have in common."""
FIT_NOISE = 0.7
LAYOUTS = (
    "one image",
    "unequal",
    "rare class",
    "spanning",
    "spanning, rare",
    "four classes",
    "large",
)

Classifier = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From training features (studies, images, features), their labels and test features to labels."""


def catalogue(layout: str, groups: int) -> Catalogue:
    """In the first three layouts a group has one class; in the others it has every class."""
    rare = max(3, groups // 10)
    members = {
        "one image": lambda g: [g % 2],
        "unequal": lambda g: [g % 2] * (1, 2, 6)[g % 3],
        "rare class": lambda g: [1] if g < rare else [0, 0],
        "spanning": lambda g: [0, 0, 1, 1],
        "spanning, rare": lambda g: [0, 0, 1] if g < rare else [0, 0],
        "four classes": lambda g: [0, 1, 2, 3],
        "large": lambda g: [0, 1] * (120 // groups),
    }[layout]
    group, labels = np.array([(g, label) for g in range(groups) for label in members(g)]).T
    return Catalogue(
        digest=f"{layout} {groups}",
        names=np.arange(len(labels)).astype(str),
        labels=labels,
        groups=group,
        classes=tuple(map(str, range(labels.max() + 1))),
        group_names=tuple(map(str, range(groups))),
        ordered=False,
        preview=np.zeros((1, 1), np.uint8),
        preview_shape=(1, 1),
    )


@cache
def splits(layout: str, groups: int, kind: str, repeats: int) -> list[Split]:
    """Five folds, or as many as the rarest class allows; a hold-out tests three eighths."""
    data = catalogue(layout, groups)
    fewest = min(len(set(data.groups[data.labels == y])) for y in range(len(data.classes)))
    settings = {"folds": min(5, fewest), "repeats": repeats}
    return protocols()[kind].model_validate(settings).splits(data, seed=0)


def nearest_mean(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    members = np.eye(labels.max() + 1, dtype=np.float32)[labels].T
    return _nearest(members / members.sum(axis=1, keepdims=True) @ train, test)


def nearest_neighbour(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    return labels[_nearest(train, test)]


def unstable(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Like a network whose seed matters: each fit's class means get noise of their own."""
    rng = np.random.default_rng(zlib.crc32(train[0].tobytes() + test[0].tobytes()))
    noise = rng.standard_normal((len(train), labels.max() + 1, FEATURES), np.float32)
    return nearest_mean(train + FIT_NOISE * noise[:, labels], labels, test)


def _nearest(points: np.ndarray, test: np.ndarray) -> np.ndarray:
    closeness = test @ points.transpose(0, 2, 1)
    closeness -= np.einsum("spf,spf->sp", points, points)[:, None] / 2
    return closeness.argmax(axis=2)


@dataclass(frozen=True)
class Method:
    """A classifier on features of its own, whose class means lie `separation` apart."""

    classifier: Classifier
    separation: float

    def answers(
        self, data: Catalogue, folds: Sequence[Split], studies: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """For each fold, the answers (studies, test images). Every study draws new images."""
        _, source = np.unique(data.groups * len(data.classes) + data.labels, return_inverse=True)
        shared, own = rng.standard_normal((2, studies, len(data.labels), FEATURES), np.float32)
        x = GROUP_SHARE**0.5 * shared[:, source] + (1 - GROUP_SHARE) ** 0.5 * own
        x += self.separation / 2**0.5 * np.eye(FEATURES, dtype=np.float32)[data.labels]
        return [self.classifier(x[:, f.train], data.labels[f.train], x[:, f.test]) for f in folds]
