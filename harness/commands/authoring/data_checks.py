"""The contracts of a patcher and of a dataset."""

from collections.abc import Callable
from typing import Any

import numpy as np

from harness.commands.authoring.rule import require
from harness.core.dataset import Dataset, Record
from harness.core.errors import Inapplicable
from harness.core.patcher import Patcher
from harness.data.colour import is_image
from harness.data.decode import read_image
from harness.data.listing import listing_of
from harness.patches.layout import Placed, place

PAGES = ((1500, 1400), (1301, 1999), (300, 257), (131, 150))
MOST_IMAGES = 12


def inside(patcher: Patcher) -> None:
    """Patches lie inside the image, with as many slots on every image."""
    layouts = _layouts(patcher)
    require(layouts, f"It fits no page of {PAGES} px", "give it defaults that suit one of these")
    require(
        len({(each.corners.shape[1], each.mirrored) for each in layouts}) == 1,
        "The slots differ from image to image",
        "vary the number of samples instead: corners have the shape (samples, slots, 2)",
    )


def seed(patcher: Patcher) -> None:
    """The same seed gives the same patches."""
    first, second = ([each.corners.tolist() for each in _layouts(patcher)] for _ in range(2))
    require(
        first == second,
        "The same image and seed gave different patches",
        "draw all randomness from the rng that locate is given",
    )


def records(dataset: Dataset) -> None:
    """Its records are well formed, and the same every time."""
    first, second = (listing_of(dataset.records()).records for _ in range(2))
    require(first == second, "Two calls gave different records", "seed them from a parameter")
    labels = {record.label for record in first}
    require(len(labels) > 1, "All records have one label", "give it at least two classes")


def pixels(dataset: Dataset) -> None:
    """Its images are grey or colour, of 8 or 16 bits, and the same in any order of reading."""
    every = listing_of(dataset.records()).records
    chosen = every[:: -(-len(every) // MOST_IMAGES)]
    images = [_read(dataset, record) for record in chosen]
    for record, image in zip(chosen[::-1], images[::-1], strict=True):
        require(
            is_image(image),
            f"{record.name} is {image.dtype} with shape {image.shape}",
            "return a uint8 or uint16 array of (height, width) or (3, height, width) from render",
        )
        require(
            np.array_equal(image, _read(dataset, record)),
            f"{record.name} came out differently the second time",
            "seed render from the record's name, and keep no state between calls",
        )


PATCHER_CHECKS: list[Callable[[Any], None]] = [inside, seed]
DATASET_CHECKS: list[Callable[[Any], None]] = [records, pixels]


def _read(dataset: Dataset, record: Record) -> np.ndarray:
    return read_image(record.path) if record.path else np.asarray(dataset.render(record))


def _layouts(patcher: Patcher) -> list[Placed]:
    layouts = []
    for index, shape in enumerate(PAGES):
        rows, columns = np.indices(shape, sparse=True)
        # Lines of dark rings on light paper, for patchers that look for text.
        ink = np.abs(np.hypot(rows % 48 - 24, columns % 32 - 16) - 9) < 2
        noise = np.random.default_rng(index).integers(0, 5, shape)
        page = (np.where(ink, 30, 230) + noise).astype(np.uint8)
        page = page * np.uint16(257) if index % 2 else page
        page.flags.writeable = False
        try:
            layouts.append(place(patcher, page, 0, bytes([index])))
        except Inapplicable:
            continue
    return layouts
