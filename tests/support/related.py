"""Simulated pages, the ways in which people copy them, and the groups that the harness finds."""

import io
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from harness.data.listing import list_records
from harness.data.pixels import Origin, load_pixels
from harness.data.related.groups import find_groups
from harness.store.cache import Cache
from support.runs import save


def write_words(draw, rng, left, top, right, size=11):
    font = ImageFont.load_default(size)
    while left < right - 3 * size:
        word = "".join(rng.choice(list("abcdefghiklmnoprstuvw"), rng.integers(2, 8)))
        draw.text((left, top), word, 30, font)
        left += font.getlength(word) + size / 2


def text_page(seed, shape=(256, 232)):
    """Lines of random words. All pages share their margins, lines and font."""
    rng, picture = np.random.default_rng(seed), Image.new("L", shape[::-1], 235)
    for top in range(14, shape[0] - 24, 15):
        write_words(ImageDraw.Draw(picture), rng, 14, top, shape[1] - 14)
    return noisy(np.asarray(picture), rng, 2)


def filled_form(seed):
    """One printed page, with a line of other words on it."""
    rng, picture = np.random.default_rng(seed), Image.fromarray(text_page(10_000))
    draw = ImageDraw.Draw(picture)
    draw.rectangle((10, 100, 222, 135), 235, 0)
    write_words(draw, rng, 20, 110, 160)
    return rescan(np.asarray(picture), rng)


def noisy(image, rng, sigma):
    return (image + rng.normal(0, sigma, image.shape)).round().clip(0, 255).astype(np.uint8)


def rescan(image, rng, degrees=0):
    moved = ndimage.shift(image.astype(float), rng.uniform(-2, 2, 2), order=1, mode="nearest")
    if degrees:
        moved = ndimage.rotate(moved, degrees, reshape=False, order=1, mode="nearest")
    return noisy(moved * rng.uniform(0.9, 1), rng, 3)


def jpeg(image, quality):
    Image.fromarray(image).save(stream := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(stream))


def resized(image, scale):
    size = [round(side * scale) for side in image.shape[::-1]]
    return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.LANCZOS))


COPIES = {
    "JPEG": lambda image, rng: jpeg(image, 60),
    "border cut": lambda image, rng: image[2:-2, 2:-2],
    "one side cut": lambda image, rng: image[25:, 9:],
    "half turn": lambda image, rng: image[::-1, ::-1],
    "quarter turn": lambda image, rng: np.rot90(image),
    "mirrored, cut and JPEG": lambda image, rng: jpeg(image[5:, ::-1], 85),
    "smaller": lambda image, rng: resized(image, 0.5),
    "larger": lambda image, rng: resized(image, 1.4),
    "other gamma": lambda image, rng: (255 * (image / 255) ** 0.7).astype(np.uint8),
    "rescan": rescan,
    "skewed rescan": lambda image, rng: rescan(image, rng, 1.5),
}


def groups_of(source, cache, group_by=None):
    """The file names in each group, and the grouping in words."""
    listing, cache = list_records(Path(source), group_by), Cache(Path(cache))
    pixels = load_pixels(Origin.of(listing.records, None, "grey"), cache)
    found = find_groups(listing, pixels, cache, by_name=group_by is None, by_content=True)
    members = defaultdict(set)
    for record, group in zip(listing.records, found.indices, strict=True):
        members[group].add(record.name)
    return {frozenset(names) for names in members.values()}, found.description


def write_families(folder, families, name="{label}/IMG_{number:04}.png"):
    """Two classes, with names that by default say nothing. Returns the names in each family."""
    numbers = iter(np.random.default_rng(0).permutation(sum(map(len, families))))
    truth = set()
    for family, images in enumerate(families):
        place = {"label": "AB"[family % 2], "family": family}
        names = [name.format(number=next(numbers), copy=i, **place) for i in range(len(images))]
        for each, image in zip(names, images, strict=True):
            save(Path(folder, each), np.ascontiguousarray(image), compress_level=0)
        truth.add(frozenset(names))
    return truth
