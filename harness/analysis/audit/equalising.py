"""Taking a shortcut away, by making every class resemble one of them in that respect.

If one class is only another after some processing, the same processing applied to the other leaves
the fitted method nothing to tell them apart by. Processing can seldom be undone, so classes are
made to resemble the most processed one, or each extreme where either might be.

The method is never refitted on these images: it could learn the marks that equalising leaves.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image

from harness.analysis.audit.colour import ColourTransfer, KeepingGrey
from harness.analysis.audit.measures import TILES, excerpt
from harness.analysis.audit.survey import Survey, measure
from harness.data.pack import Pack
from harness.patches.degrade import Blur, Jpeg, Median, Noise, Rescale, Sharpen, Speckle, to_depth

Step = Callable[[np.ndarray], np.ndarray]

ALL = "all"
STANDARD_ERRORS = 2.5
"""A smaller difference between two classes is left alone."""
VISIBLE_SHADING = 0.02
VISIBLE_BORDER = (1.5, 0.5)
"""In grey levels, of a band's level and of its roughness."""
EXAMPLES, EXAMPLE_TILE = 5, 64
"""The strength of a degradation is chosen on small excerpts of a few images of the class."""
STEEPEST = 2
"""Of a tone curve. A steeper one would turn paper into ink to match a class with bolder print."""
MOST_REFERENCES = 3
CANDIDATES: dict[str, list[Step]] = {
    "sharpness": [
        *(Blur(sigma=sigma) for sigma in (0.33, 0.4, 0.5, 0.7, 1, 2)),
        *(Rescale(factor=factor) for factor in (1.5, 1.1, 0.9, 0.75, 0.5)),
        *(Sharpen(amount=amount) for amount in (0.15, 0.4, 1, 2.5)),
        Median(size=3),
    ],
    "noise-level": [
        *(Noise(sigma=round(2 ** (step / 2), 2)) for step in range(-5, 11)),
        *(Speckle(share=share) for share in (0.001, 0.003, 0.01, 0.03, 0.1)),
    ],
    "compression": [Jpeg(quality=q) for q in (99, 97, 95, 93, 90, 85, 75, 60, 40, 20)],
    "colour-detail": [
        *(KeepingGrey(Jpeg(quality=quality)) for quality in (100, 95, 90, 75)),
        *(KeepingGrey(Blur(sigma=sigma)) for sigma in (0.33, 0.4, 0.5, 0.7, 1, 2)),
        *(KeepingGrey(Noise(sigma=round(2 ** (step / 2), 2))) for step in range(-3, 9)),
    ],
}
ORDER = (
    "shading",
    "colour-balance",
    "brightness",
    "sharpness",
    "noise-level",
    "colour-detail",
    "compression",
)
"""As in the making of an image: light, optics, sensor, file."""


@dataclass(frozen=True)
class Equalised:
    """One way to take a shortcut away."""

    shortcut: str
    reference: int | None
    """The class that the others are made to resemble."""
    steps: tuple[tuple[Step, ...], ...]
    """What is done to the images of each class."""


@dataclass(frozen=True, eq=False)
class ToneCurve:
    table: np.ndarray

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return to_depth(self.table, image.dtype)[image]

    def __str__(self) -> str:
        return "a tone curve"


@dataclass(frozen=True, eq=False)
class Shade:
    gains: np.ndarray

    def __call__(self, image: np.ndarray) -> np.ndarray:
        height, width = image.shape[-2:]
        field = Image.fromarray(self.gains).resize((width, height), Image.Resampling.BICUBIC)
        return to_depth(image * np.asarray(field), image.dtype)

    def __str__(self) -> str:
        return "a smooth shading"


@dataclass(frozen=True)
class CoverBorder:
    """With the pixels just inside it. A blank frame would be unlike any training image."""

    width: int

    def __call__(self, image: np.ndarray) -> np.ndarray:
        for axis in (-2, -1):
            side = image.shape[axis]
            width, places = min(self.width, side // 4), np.arange(side)
            places[:width] += width
            places[side - width :] -= width
            image = image.take(places, axis)
        return image

    def __str__(self) -> str:
        return f"covering the outer {self.width} px"


def altered(image: np.ndarray, steps: Sequence[Step]) -> np.ndarray:
    for step in steps:
        image = step(image)
    return image


class ClassMeans:
    """Each class's mean features. Where groups span the classes, like is compared with like."""

    def __init__(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> None:
        cells, owners = np.unique(np.column_stack([labels, groups]), axis=0, return_inverse=True)
        values, (label, group) = _means(features, owners), cells.T
        spanning = np.bincount(group)[group] > 1
        paired = np.bincount(label, spanning).min() >= 3
        if paired:
            values, label = values[spanning], label[spanning]
            group = np.unique(group[spanning], return_inverse=True)[1]
            for _ in range(20):
                values = values - _means(values - _means(values, label)[label], group)[group]
        self.means, self.counts = _means(values, label), np.bincount(label)
        fitted = len(self.counts) + (group.max() if paired else 0)
        squares = ((values - self.means[label]) ** 2).sum(axis=0)
        self.spread = np.sqrt(squares / max(len(values) - fitted, 1)) + 1e-3

    def gap(self, source: int, reference: int) -> np.ndarray:
        return self.means[reference] - self.means[source]

    def differ(self, source: int, reference: int) -> np.ndarray:
        """For each feature."""
        error = self.spread * np.sqrt(1 / self.counts[source] + 1 / self.counts[reference])
        return np.abs(self.gap(source, reference)) > STANDARD_ERRORS * error


def equalisations(survey: Survey, pack: Pack) -> list[Equalised]:
    """One or two for each shortcut in which the classes differ, then some for all together."""
    equaliser, classes = _Equaliser(survey, pack), range(len(survey.classes))

    def resembling(name: str, shortcuts: Sequence[str], reference: int) -> Equalised:
        steps = tuple(equaliser.steps(shortcuts, source, reference) for source in classes)
        return Equalised(name, reference, steps)

    order = [name for name in ORDER if name in survey.shortcuts]
    found = [resembling(name, [name], r) for name in order for r in equaliser.references(name)]
    cover = equaliser.border_cover()
    found.append(Equalised("borders", None, (cover,) * len(classes)))
    found = [each for each in found if any(each.steps)]
    if len({each.shortcut for each in found}) > 1:
        references = Counter(each.reference for each in found if each.reference is not None)
        for reference, _ in references.most_common(MOST_REFERENCES):
            steps = resembling(ALL, order, reference).steps
            found.append(Equalised(ALL, reference, tuple(cover + each for each in steps)))
    return found


class _Equaliser:
    def __init__(self, survey: Survey, pack: Pack) -> None:
        self.survey, self.pack = survey, pack
        self._effects = cache(self._measure_effects)
        self.means = {
            name: ClassMeans(features, survey.labels, survey.groups)
            for name, features in survey.measured.items()
        }

    def references(self, shortcut: str) -> list[int]:
        means = self.means[shortcut].means
        amounts = means.std(axis=1) if shortcut == "shading" else means.sum(axis=1)
        order = np.argsort(amounts).tolist()
        if shortcut == "noise-level":
            return order[-1:]
        if shortcut == "compression":
            # Among plain images the measure can fall again at low qualities.
            return order[-2:]
        return [order[0], order[-1]]

    def steps(self, shortcuts: Sequence[str], source: int, reference: int) -> tuple[Step, ...]:
        steps: list[Step] = []
        for name in shortcuts:
            differ = self.means[name].differ(source, reference)
            if not differ.any():
                continue
            if name == "brightness":
                steps.append(_tone_curve(*self.survey.histograms[[source, reference]]))
            elif name == "colour-balance":
                moments, labels = self.survey.colour_moments, self.survey.labels
                of_classes = (moments[labels == each].mean(axis=0) for each in (source, reference))
                steps.append(KeepingGrey(ColourTransfer(*of_classes)))
            elif name == "shading":
                gains = self.means[name].means[reference] / self.means[name].means[source]
                if (np.abs(gains - 1)[differ] > VISIBLE_SHADING).any():
                    # It only darkens, so that it cannot push detail into saturation.
                    gains = (gains / gains.max()).astype(np.float32)
                    steps.append(Shade(gains.reshape(TILES, TILES)))
            elif step := self._closest_degradation(name, source, reference, steps):
                steps.append(step)
        return tuple(steps)

    def border_cover(self) -> tuple[Step, ...]:
        """As deep as the classes differ visibly."""
        means, depths = self.means["borders"], self.survey.border_depths
        extremes = zip(means.means.argmin(axis=0), means.means.argmax(axis=0), strict=True)
        gaps = [
            means.gap(low, high)[feature] if means.differ(low, high)[feature] else 0
            for feature, (low, high) in enumerate(extremes)
        ]
        visible = np.reshape(gaps, (len(depths) - 1, 4, 2)) > VISIBLE_BORDER
        bands = np.flatnonzero(visible.any(axis=(1, 2)))
        return (CoverBorder(depths[bands[-1] + 1]),) if len(bands) else ()

    def _closest_degradation(
        self, name: str, source: int, reference: int, earlier: Sequence[Step]
    ) -> Step | None:
        """The one that best closes the gap between the classes. None if all would widen it."""
        means = self.means[name]
        misses = self._effects(name, source, tuple(earlier)) - means.gap(source, reference)
        best = int(np.linalg.norm(misses / means.spread, axis=1).argmin())
        return [None, *CANDIDATES[name]][best]

    def _measure_effects(self, name: str, source: int, earlier: tuple[Step, ...]) -> np.ndarray:
        """How the earlier steps change a class's features: alone, then with each candidate."""
        members = self.survey.images[self.survey.labels == source]
        chosen = members[:: -(-len(members) // EXAMPLES)]
        originals = [excerpt(self.pack.image(index), EXAMPLE_TILE) for index in chosen]
        examples = [altered(image, earlier) for image in originals]
        versions = [originals, examples, *(map(step, examples) for step in CANDIDATES[name])]
        features = np.array([[measure(name, image) for image in each] for each in versions])
        return (features[1:] - features[0]).mean(axis=1)


def _tone_curve(source: np.ndarray, reference: np.ndarray) -> ToneCurve:
    """Histogram matching. A value that the source never shows is moved as its neighbours are."""
    values = np.arange(len(source))
    seen = np.flatnonzero(source)
    ranks = (source.cumsum() - source / 2)[seen] / source.sum()
    matched = np.searchsorted(reference.cumsum() / reference.sum(), ranks)
    excess = values + np.interp(values, seen, matched - seen) - STEEPEST * values
    # Limit the slope, from the median outwards.
    median = np.searchsorted(source.cumsum(), source.sum() / 2)
    excess[median:] = np.minimum.accumulate(excess[median:])
    excess[median::-1] = np.maximum.accumulate(excess[median::-1])
    return ToneCurve(excess + STEEPEST * values)


def _means(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    sums = np.zeros((owners.max() + 1, values.shape[1]))
    np.add.at(sums, owners, values)
    return sums / np.bincount(owners)[:, None]
