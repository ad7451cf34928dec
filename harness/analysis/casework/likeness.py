"""Whether a questioned image is like the training images, so that their validation covers it.

In each aspect, a few training images must lie near it. What counts as near follows from how far
the training images lie from those of other groups. The file's header is compared as well.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from harness.analysis.audit.survey import audited_count, choose_images
from harness.analysis.casework.measures import ASPECTS, measure, shows_jpeg
from harness.core.digest import rng_of
from harness.data.decode import probe
from harness.data.header import Header
from harness.patches.degrade import Degradation, Jpeg, grey_level
from harness.planning.dataset import LoadedDataset

BLANK = "It is blank: it has no detail and no noise in which a device could leave a trace."
MOST_IMAGES = 400
USUAL_SHARE, ALLOWANCE = 0.95, 2.0
"""Near is within twice the distance that 95% of the training images keep, or the tolerance."""
PARTS = 5
DPI_TOLERANCE = 0.03


def is_blank(image: np.ndarray) -> bool:
    """Whether it is one even tone, but for a few specks."""
    changes = sum(np.count_nonzero(lines[1:] != lines[:-1]) for lines in (image, image.T))
    return bool(changes < min(image.size / 500, 100))


@dataclass(frozen=True)
class Likeness:
    """Every field is an array, for saving."""

    measured: np.ndarray
    """A row for each of a sample of the training images."""
    limits: np.ndarray
    """For each aspect."""
    level: np.ndarray
    """One number: the size of a grey level."""
    dpi: np.ndarray
    """The resolutions that the training files state, or none unless all of them do."""
    tables: np.ndarray
    """Their JPEG tables; empty text stands for a file that is no JPEG."""
    tables_expected: np.ndarray
    """Whether those cover a new image of a known device, and whether one of another device."""

    def arrays(self) -> dict[str, Any]:
        return dict(vars(self))

    def difference(self, image: np.ndarray, header: Header, *, any_device: bool) -> str:
        """How it differs from the training images, in words. Empty if it does not.

        With `any_device`, JPEG tables count only if the training devices all share theirs.
        """
        measured = measure(image, float(self.level))
        [beyond] = _gaps(measured[None], self.measured) > self.limits
        unlike = dict(zip(ASPECTS, beyond, strict=True))
        above = measured - np.median(self.measured, axis=0)
        found = {}
        other_tables = header.jpeg_tables and header.jpeg_tables not in self.tables
        if other_tables and self.tables_expected[int(any_device)]:
            others = "they have other JPEG tables" if any(self.tables) else "they are not"
            found["compression"] = f"it is a JPEG, and {others}"
        elif unlike["compression"]:
            strength = "stronger" if above[ASPECTS["compression"]].sum() > 0 else "weaker"
            found["compression"] = f"its pixels show {strength} traces of JPEG"
        if header.dpi and self.dpi.size and not _among(header.dpi, self.dpi):
            stated = " or ".join(f"{value:g}" for value in np.unique(self.dpi))
            found["resolution"] = f"it states {max(header.dpi):g} dpi, and they state {stated}"
        elif unlike["resolution"]:
            found["resolution"] = _resolution(*above[ASPECTS["resolution"]])
        if unlike["content"]:
            found["content"] = "it differs in brightness, contrast or amount of detail"
        listed = " and in ".join(f"{aspect} ({how})" for aspect, how in found.items())
        return f"It is unlike the training images in {listed}." if found else ""


def survey_training(
    data: LoadedDataset, seed: int, degradations: Sequence[Degradation] = ()
) -> tuple[Likeness, np.ndarray]:
    """Also gives each image's chance of being called unlike, judged by other groups' images.

    With `degradations`, the images are degraded by each in turn.
    """
    pack, catalogue = data.pixels.pack, data.catalogue
    count = min(audited_count(pack), MOST_IMAGES)
    images = choose_images(catalogue.labels, catalogue.groups, count, rng_of(seed, "likeness"))
    labels, groups = catalogue.labels[images], catalogue.groups[images]
    level = float(np.median([grey_level(pack.image(index)) for index in images]))
    planes: Iterator[np.ndarray] = map(pack.image, images)
    if degradations:
        planes = (degrade(plane) for degrade, plane in zip(cycle(degradations), planes))
    measured = np.array([measure(plane, level) for plane in planes])
    headers = _headers(data, images)
    tables = np.array([header.jpeg_tables if header else "" for header in headers])
    novel = [_novel(tables, units) for units in (groups, labels)]
    expected = np.array([each.mean() <= 1 - USUAL_SHARE for each in novel])
    # Lossless files may have been cut from JPEGs, whose originals are then like them.
    from_jpeg = not any(tables) and shows_jpeg(measured).mean() > 1 - USUAL_SHARE
    if from_jpeg or any(isinstance(each, Jpeg) for each in degradations):
        expected[:] = False
    rejected = np.array([is_blank(pack.image(index)) for index in images]) | novel[0] & expected[0]
    parts = np.unique(groups, return_inverse=True)[1] % PARTS
    for own in (parts == part for part in np.unique(parts)):
        limits = _limits(measured[~own], groups[~own])
        rejected[own] |= (_gaps(measured[own], measured[~own]) > limits).any(axis=1)
    chances = np.full(len(pack), rejected.mean())
    chances[images] = rejected
    stated = {header.dpi if header else None for header in headers}
    dpi = np.zeros((0, 2)) if None in stated else np.unique(np.array([*stated]), axis=0)
    limits = _limits(measured, groups)
    return Likeness(measured, limits, np.array(level), dpi, np.unique(tables), expected), chances


def _limits(measured: np.ndarray, groups: np.ndarray) -> np.ndarray:
    apart = _gaps(measured, measured, groups[:, None] == groups)
    return np.maximum(ALLOWANCE * np.quantile(apart, USUAL_SHARE, axis=0, method="higher"), 1)


def _gaps(measured: np.ndarray, reference: np.ndarray, excluded: Any = False) -> np.ndarray:
    """(images, aspects): the distance within which lie two of the reference, and 1% of it.

    So one stray file among the training images does not admit all that are like it.
    """
    rank = min(max(2, len(reference) // 100), len(reference)) - 1
    gaps = []
    for columns in ASPECTS.values():
        distances = cdist(measured[:, columns], reference[:, columns], "chebyshev")
        gaps.append(np.partition(np.where(excluded, np.inf, distances), rank, axis=1)[:, rank])
    return np.column_stack(gaps)


def _headers(data: LoadedDataset, images: np.ndarray) -> Sequence[Header | None]:
    """None for an image that a dataset plugin renders."""
    paths = [data.origin.paths[record] for record in data.pixels.records[images]]
    pages = {path: probe(path) for path in set(paths) if path}
    places = zip(paths, data.pixels.pages[images], strict=True)
    return [pages[path][page] if path else None for path, page in places]


def _novel(tables: np.ndarray, units: np.ndarray) -> np.ndarray:
    """For each image, whether it has JPEG tables that no image outside its group or class has."""
    shared = (tables[:, None] == tables) & (units[:, None] != units)
    return (tables != "") & ~shared.any(axis=1)


def _among(dpi: tuple[float, float], known: np.ndarray) -> bool:
    return bool(np.isclose(known, dpi, rtol=DPI_TOLERANCE).all(axis=1).any())


def _resolution(finer: float, repeated: float) -> str:
    if repeated > 1:
        return "rows and columns repeat, as in an enlarged copy"
    if finer < 0:
        return "it has less fine detail, as after resizing or blurring"
    return "it has more fine detail, as after shrinking, sharpening or adding noise"
