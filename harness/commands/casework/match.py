"""`match`: a likelihood ratio for each pair of questioned images."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from harness.analysis.casework.matching import match_pairs
from harness.analysis.casework.records import Questioned, WeighedPair
from harness.commands.casework.model import SavedModel
from harness.commands.casework.reading import questioned_files, read_questioned
from harness.core.errors import InputError
from harness.core.text import counted
from harness.data.pack import Pack, write_pack
from harness.data.related.content import find_links
from harness.report.case import require_writable, write_matches
from harness.store.cache import Cache

MOST_IMAGES = 500
"""They make 124,750 pairs."""


def match(
    model: SavedModel, paths: Sequence[Path], report: Path | None = None
) -> tuple[list[Questioned], list[WeighedPair]]:
    if report:
        require_writable(report)
    files = questioned_files(paths)
    if not 2 <= (count := sum(len(file.pages) or 1 for file in files)) <= MOST_IMAGES:
        raise InputError(
            f"match compares every pair of 2 to {MOST_IMAGES} images, counting each page of a "
            f"file, and was given {counted(count, 'image')}."
        )
    images: list[Questioned] = []
    usable: list[int] = []

    def planes() -> Iterator[np.ndarray]:
        for image, grey in read_questioned(files, model, thumbnails=bool(report), for_pairs=True):
            if grey is not None and not image.unlike and model.card.validation.matching:
                usable.append(len(images))
                yield grey
            images.append(image)

    # On disk, as a dataset's images are, since hundreds of scans do not fit in memory.
    with TemporaryDirectory() as folder:
        stored = Cache(Path(folder)).get("pixels", "all", lambda out: write_pack(out, planes()))
        related = DisjointSet(range(count))
        if len(usable) > 1:
            for first, second in find_links(Pack.of(stored), np.arange(len(usable)))[0]:
                related.merge(usable[first], usable[second])
    content = np.array([related[index] for index in range(count)])
    matches = match_pairs(images, content, model.card.validation, model.space)
    if report:
        write_matches(images, matches, model.description(), report)
    return images, matches
