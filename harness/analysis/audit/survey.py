"""Choosing the images that an audit looks at, and measuring them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.analysis.audit import colour, measures
from harness.analysis.audit.content import Content, compare_content, thumbnail, thumbnail_side
from harness.analysis.inference import (
    Interval,
    balanced_accuracy_difference,
    balanced_accuracy_interval,
)
from harness.core.records import Catalogue, Split
from harness.data.colour import channel_of
from harness.data.pack import Pack

FEWEST_IMAGES, MOST_IMAGES = 100, 1000
MOST_PIXELS = 1e9
"""Of large images fewer are audited, since each is altered and scored many times."""
FEWEST_OF_A_CLASS = 20
MEASURES = {
    "compression": measures.compression,
    "brightness": measures.brightness,
    "shading": measures.shading,
    "noise-level": measures.noise,
    "sharpness": measures.sharpness,
}
COLOUR_MEASURES = {"colour-balance": colour.balance, "colour-detail": colour.detail}
SHORTCUTS = {
    "compression": "compression history",
    "borders": "borders",
    "brightness": "brightness",
    "shading": "shading",
    "noise-level": "noise level",
    "sharpness": "sharpness",
    "colour-balance": "colour balance",
    "colour-detail": "fine colour detail",
}
"""Each check's name, and what to call it in a sentence."""


@dataclass(frozen=True)
class Survey:
    """Every array has one entry for each audited image."""

    images: np.ndarray
    """Indices into the catalogue, ascending."""
    labels: np.ndarray
    groups: np.ndarray
    folds: np.ndarray
    """The fold that tests the image."""
    classes: tuple[str, ...]
    measured: dict[str, np.ndarray]
    """The features of each shortcut."""
    border_depths: list[int]
    histograms: np.ndarray
    """(classes, grey values): the pixel counts of each class."""
    thumbnails: np.ndarray
    content: Content
    colour_moments: np.ndarray
    """`colour.moments` of each image. Empty in grey."""

    @property
    def shortcuts(self) -> list[str]:
        """Those that the method could take."""
        return [name for name in SHORTCUTS if name in self.measured]

    @property
    def chance(self) -> float:
        return 1 / len(self.classes)

    def accuracy(self, correct: np.ndarray, among: np.ndarray | slice = slice(None)) -> Interval:
        return balanced_accuracy_interval(correct[among], *self._design(among))

    def keeps_half(
        self,
        correct: np.ndarray,
        reference: np.ndarray,
        chance: float,
        among: np.ndarray | slice = slice(None),
    ) -> bool | None:
        """Whether `correct` has over half of the reference's lead. None if that is undecided."""
        halfway = (reference[among] + chance) / 2
        _, low, high = balanced_accuracy_difference(
            correct[among], halfway, *self._design(among)
        ).interval()
        if low > 0 or high < 0:
            return low > 0
        return None

    def _design(self, among: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.labels[among], self.groups[among], self.folds[among]


def measure(shortcut: str, part: np.ndarray) -> np.ndarray:
    """The features of an excerpt, which may be in colour."""
    if shortcut in COLOUR_MEASURES:
        return COLOUR_MEASURES[shortcut](part)
    return MEASURES[shortcut](channel_of(part, "grey"))


def survey_of(
    pack: Pack, catalogue: Catalogue, splits: Sequence[Split], rng: np.random.Generator
) -> Survey:
    """`splits` are those of one repeat."""
    folds = np.zeros(len(catalogue.labels), int)
    for split in splits:
        folds[split.test] = split.fold
    images = choose_images(catalogue.labels, catalogue.groups, audited_count(pack), rng)
    labels, groups = catalogue.labels[images], catalogue.groups[images]
    shortest = int(np.median(pack.shapes[images, 1:].min(axis=1)))
    depths, side = measures.border_depths(shortest), thumbnail_side(shortest)
    histograms = np.zeros((len(catalogue.classes), 2**pack.bits))
    measured, small, moments = defaultdict(list), [], []
    for index, label in zip(images, labels, strict=True):
        image = pack.image(index)
        if pack.channels == 3:
            part = measures.excerpt(image)
            moments.append(colour.moments(part))
            for name in COLOUR_MEASURES:
                measured[name].append(measure(name, part))
            image = channel_of(image, "grey")
        part = measures.excerpt(image)
        for name in MEASURES:
            measured[name].append(measure(name, part))
        measured["borders"].append(measures.borders(image, depths).ravel())
        histograms[label] += np.bincount(part.ravel(), minlength=histograms.shape[1]) / part.size
        small.append(thumbnail(image, side))
    thumbnails = np.array(small, np.float32)
    return Survey(
        images=images,
        labels=labels,
        groups=groups,
        folds=folds[images],
        classes=catalogue.classes,
        measured={name: np.array(rows) for name, rows in measured.items()},
        border_depths=depths,
        histograms=histograms,
        thumbnails=thumbnails,
        content=compare_content(thumbnails, labels, groups),
        colour_moments=np.array(moments),
    )


def audited_count(pack: Pack) -> int:
    fitting = MOST_PIXELS / pack.shapes.prod(axis=1).mean()
    return min(len(pack), int(np.clip(fitting, FEWEST_IMAGES, MOST_IMAGES)))


def choose_images(
    labels: np.ndarray, groups: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """All of a small dataset. Of a large one, as many groups as can be, the same in each class."""
    if len(labels) <= count:
        return np.arange(len(labels))
    wanted = max(count // (labels.max() + 1), FEWEST_OF_A_CLASS)
    priority = rng.permutation(groups.max() + 1)[groups]
    chosen = []
    for label in np.unique(labels):
        members = rng.permutation(np.flatnonzero(labels == label))
        members = members[np.argsort(priority[members], kind="stable")]
        ranked = priority[members]
        place_in_group = np.arange(len(members)) - np.searchsorted(ranked, ranked)
        chosen.append(members[np.argsort(place_in_group, kind="stable")[:wanted]])
    return np.sort(np.concatenate(chosen))
