"""The best method's most confident mistakes, with a small picture of each."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from harness.analysis.mistakes import mistake_row, mistakes
from harness.analysis.ranking import RankedResult, Ranking
from harness.data.image_index import tested_images
from harness.data.pixels import shrunk
from harness.evaluation.metrics import withholds_classes
from harness.store.results import Store

MOST_SHOWN = 12
SIDE = 200


@dataclass(frozen=True)
class Gallery:
    entry: RankedResult
    total: int
    """Images that were named wrongly at least once."""
    shown: list[tuple[dict[str, Any], bytes | None]]
    """Rows of `mistakes.csv`, each with a JPEG unless the image that was tested is gone."""


def gallery(ranking: Ranking, store: Store | None) -> Gallery | None:
    """Without a store there are no pictures."""
    if (best := ranking.best) is None or withholds_classes(best.result):
        return None
    catalogue = best.result.catalogue
    found = mistakes(best.result.folds, catalogue)
    shown = found[:MOST_SHOWN]
    pictures: list[bytes | None] = [None] * len(shown)
    if store and shown:
        images = tested_images(store, catalogue, [each.image for each in shown])
        pictures = [None if image is None else _jpeg(image) for image in images]
    rows = (mistake_row(each, catalogue) for each in shown)
    return Gallery(best, len(found), list(zip(rows, pictures, strict=True)))


def _jpeg(image: np.ndarray) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(shrunk(image, SIDE)).save(stream, "JPEG", quality=75)
    return stream.getvalue()
