"""Finding a tested image again, to show it.

`images/DIGEST.npz`, beside the results, says where a catalogue's images were last read and what
their pixels hashed to. It holds no pixels, and results do not need it.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from harness.core.errors import InputError
from harness.core.files import atomic
from harness.core.records import Catalogue
from harness.data.pack import Pack
from harness.data.pixels import Origin, Pixels, pixel_hash
from harness.store.results import DAMAGE, Store

FOLDER = "images"


def save_index(store: Store, catalogue: Catalogue, origin: Origin, pixels: Pixels) -> None:
    path = _path(store, catalogue)
    with suppress(*DAMAGE), np.load(path) as index:
        if index["key"] == origin.key:
            return
    with atomic(path, durable=False) as stream:
        np.savez_compressed(
            stream,
            key=origin.key,
            channel=origin.channel,
            files=np.array(origin.paths)[pixels.records],
            pages=pixels.pages,
            hashes=pixels.hashes,
        )


def tested_images(
    store: Store, catalogue: Catalogue, images: list[int]
) -> Iterator[np.ndarray | None]:
    """Each image's pixels exactly as they were tested, or None where those are gone.

    The files come first, since opening the cache checks all of it.
    """
    index: dict[str, np.ndarray] = {}
    with suppress(*DAMAGE), np.load(_path(store, catalogue)) as archive:
        index = dict(archive)
    for image in images:
        found = (read(store, index, image) for read in (_from_file, _from_cache) if index)
        present = (each for each in found if each is not None)
        yield next((p for p in present if pixel_hash(p) == index["hashes"][image].tobytes()), None)


def _path(store: Store, catalogue: Catalogue) -> Path:
    return store.home / FOLDER / f"{catalogue.digest}.npz"


def _from_file(store: Store, index: dict[str, np.ndarray], image: int) -> np.ndarray | None:
    from harness.data.decode import read_image

    if file := str(index["files"][image]):
        with suppress(InputError):
            return read_image(file, index["channel"].item(), int(index["pages"][image]))
    return None


def _from_cache(store: Store, index: dict[str, np.ndarray], image: int) -> np.ndarray | None:
    entry = store.cache.find("pixels", index["key"].item())
    return Pack.of(entry).image(image) if entry else None
