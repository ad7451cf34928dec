"""Where in an image a method finds its evidence, by erasing one region at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PIL import Image

from harness.data.colour import channel_of
from harness.patches.degrade import to_depth

PICTURE_SIDE = 320
LARGE = 4_000_000
"""An image with more pixels gets a coarser grid, since every cell means scoring it again."""


@dataclass(frozen=True)
class EvidenceMap:
    image: int
    """An index into the catalogue."""
    picture: np.ndarray
    """The image, shrunk for drawing."""
    scores: np.ndarray
    """The unaltered image's, for each class."""
    support: np.ndarray
    """For each cell of a grid: how far the true class's margin falls when the cell is blanked."""


def evidence_map(
    index: int, image: np.ndarray, label: int, score: Callable[[np.ndarray], np.ndarray]
) -> EvidenceMap:
    """The margin is the true class's score minus that of its strongest rival."""
    scores = score(image)
    rival = int(np.where(np.arange(len(scores)) == label, -np.inf, scores).argmax())
    grey = channel_of(image, "grey")
    cells = min(5 if image.size > LARGE else 8, *grey.shape)
    rows, columns = (np.linspace(0, side, cells + 1).astype(int) for side in grey.shape)
    support = np.empty((cells, cells))
    for row, down in enumerate(pairwise(rows)):
        for column, across in enumerate(pairwise(columns)):
            blanked, cell = image.copy(), (..., slice(*down), slice(*across))
            blanked[cell] = to_depth(np.median(image[cell], (-2, -1), keepdims=True), image.dtype)
            lost = scores - score(blanked)
            support[row, column] = lost[label] - lost[rival]
    picture = Image.fromarray(grey.astype(np.float32))
    picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    return EvidenceMap(index, np.asarray(picture), scores, support)
