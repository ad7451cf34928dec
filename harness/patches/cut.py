"""One patcher applied to one dataset, through the cache."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, BinaryIO

import numpy as np

from harness.core.digest import short
from harness.core.errors import Inapplicable
from harness.core.patcher import Patcher
from harness.core.samples import Samples
from harness.data.pack import Pack, write_pack
from harness.data.pixels import Origin, Pixels, load_pixels
from harness.patches.features import CachedFeatures
from harness.patches.layout import Placed, cut_image, place
from harness.registry.shipping import Shipped
from harness.store.cache import Cache

GIVE_UP_AFTER = 20
"""A patcher that refuses this many images before it accepts one is asked no further."""


class DoesNotFit(Inapplicable):
    """Its argument maps each image that a patcher refused to the reason."""


@dataclass(frozen=True)
class ColourSource:
    """The colour version of a dataset's images."""

    origin: Origin
    content: str
    """The digest that its pixels must have."""


@dataclass(frozen=True)
class Cut:
    """The recipe for a set of patches."""

    origin: Origin
    content: str
    """The digest that the pixels must have."""
    patcher: Shipped[Patcher] | None
    seed: int
    core: str
    """The digest of the core's own code."""
    colour: ColourSource | None = None
    """The images to cut in place of `origin`'s, on which the patcher is still placed."""

    @property
    def channels(self) -> int:
        return 3 if self.colour else 1

    @property
    def layout_key(self) -> str:
        return short(self.content, self.patcher and (self.patcher.key, self.seed), self.core)

    @property
    def patches_key(self) -> str:
        return short(self.layout_key, self.colour.content) if self.colour else self.layout_key


@dataclass(frozen=True)
class Layouts:
    """Where every image is cut."""

    corners: np.ndarray
    """(samples, slots, 2), image after image."""
    counts: np.ndarray
    """Samples an image."""
    sizes: np.ndarray
    """The (height, width) of each image's patches."""
    mirrored: np.ndarray
    whole: np.ndarray
    """One truth value: whether each image is its own only patch."""

    @cached_property
    def images(self) -> np.ndarray:
        """The image of each sample."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def starts(self) -> np.ndarray:
        return self.counts.cumsum() - self.counts

    @property
    def slots(self) -> int:
        return self.corners.shape[1]

    def of(self, image: int) -> Placed:
        corners = self.corners[self.starts[image] :][: self.counts[image]]
        height, width = self.sizes[image].tolist()
        return Placed(corners, height, width, tuple(self.mirrored.tolist()))


def pixels_of(source: Cut | ColourSource, cache: Cache) -> Pixels:
    """Of a cut, the single planes that its patcher sees."""
    pixels = load_pixels(source.origin, cache)
    if pixels.digest != source.content:
        raise RuntimeError("the images here are not those that the run began with; run again")
    return pixels


def images_of(cut: Cut, cache: Cache) -> Pack:
    """The images that the patches are cut from."""
    return pixels_of(cut.colour or cut, cache).pack


def load_layouts(cut: Cut, cache: Cache) -> Layouts:
    return Layouts(**cache.get("layouts", cut.layout_key, partial(_place_all, cut, cache)).meta)


def load_samples(cut: Cut, cache: Cache, *, jointly: bool, owner: str) -> Samples:
    """Every sample, or else every patch. `owner` is the digest of the code that will read them."""
    layouts = load_layouts(cut, cache)
    slots = layouts.slots if jointly else 1
    key = cut.patches_key

    def patches() -> Iterator[np.ndarray]:
        images = images_of(cut, cache)
        for index in range(len(images)):
            yield cut_image(images.image(index), layouts.of(index))

    if layouts.whole:
        pack, key = images_of(cut, cache), short((cut.colour or cut).content, cut.core)
    else:
        entry = cache.get("patches", key, lambda out: write_pack(out, patches()))
        pack = Pack.of(entry, slots, cut.channels)
    return cached_samples(pack, layouts, cache, key, owner, by_shape=cut.patcher is None)


def cached_samples(
    pack: Pack, layouts: Layouts, cache: Cache, key: str, owner: str, *, by_shape: bool
) -> Samples:
    """The rows of a pack, with their features cached under the pack's `key`."""
    slots = int(pack.shapes[0, 0])
    rows, positions = np.arange(len(pack)), layouts.corners.reshape(-1, slots, 2)
    every = Samples(pack, rows, positions)
    features = CachedFeatures(every, cache, short(key, slots, owner), by_shape)
    return Samples(pack, rows, positions, features)


def _place_all(cut: Cut, cache: Cache, _: BinaryIO) -> dict[str, Any]:
    pixels = pixels_of(cut, cache)
    patcher = cut.patcher.load() if cut.patcher else None
    placed, refused = [], {}
    for index, hashed in enumerate(pixels.hashes):
        try:
            placed.append(place(patcher, pixels.pack.image(index), cut.seed, hashed.tobytes()))
        except Inapplicable as reason:
            refused[index] = str(reason)
            if not placed and len(refused) == GIVE_UP_AFTER:
                break  # It is not for these images; asking on would only keep the user waiting.
    if refused:
        raise DoesNotFit(refused)
    if len({(p.corners.shape[1], p.mirrored) for p in placed}) > 1:
        raise ValueError("locate must give the same number of slots on every image")
    sizes = np.array([(p.height, p.width) for p in placed])
    single = all(p.corners.size == 2 and not p.mirrored for p in placed)
    return {
        "whole": np.array(single and np.array_equal(sizes, pixels.pack.shapes[:, 1:])),
        "corners": np.concatenate([p.corners for p in placed]),
        "counts": np.array([len(p.corners) for p in placed]),
        "sizes": sizes,
        "mirrored": np.array(placed[0].mirrored, np.int64),
    }
