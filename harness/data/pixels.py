"""Decoding every image of a dataset once, into the cache."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np

from harness.core.channel import Channel
from harness.core.dataset import Dataset, Record
from harness.core.digest import digest, short
from harness.core.errors import InputError, bullets
from harness.core.machine import cores
from harness.data.colour import channel_of, has_colour, is_image
from harness.data.pack import Pack, write_pack
from harness.registry.shipping import Shipped
from harness.registry.sources import closure
from harness.store.cache import Cache

T = TypeVar("T")
PREVIEW_SIDE = 640


@dataclass(frozen=True)
class Origin:
    """Where a dataset's pixels come from: enough for a worker anywhere to get the same ones."""

    paths: tuple[str, ...]
    """One a record; empty where the dataset plugin renders it."""
    plugin: Shipped[Dataset] | None
    channel: Channel
    key: str
    """`SOURCE-STATE`: which images, and a digest that changes with any of them or a reader."""

    @classmethod
    def of(
        cls, records: Sequence[Record], plugin: Shipped[Dataset] | None, channel: Channel
    ) -> "Origin":
        paths = tuple(str(record.path.absolute()) if record.path else "" for record in records)
        decoder = [source.text for source in closure([__name__], own={"harness"})]
        stamps = [_stamp(path) if path else repr(r) for path, r in zip(paths, records, strict=True)]
        source = short(paths, plugin and repr(plugin.params), channel)
        return cls(
            paths, plugin, channel, f"{source}-{short(stamps, plugin and plugin.key, decoder)}"
        )


@dataclass(frozen=True)
class Pixels:
    """The decoded images: one a record, or one a page of it."""

    pack: Pack
    records: np.ndarray
    pages: np.ndarray
    hashes: np.ndarray
    """Each image's SHA-256, as 32 bytes."""
    preview: np.ndarray
    coloured: np.ndarray
    """For each image, whether it has three planes that differ."""

    @property
    def digest(self) -> str:
        return digest(self.hashes, self.pack.bits)


def load_pixels(origin: Origin, cache: Cache) -> Pixels:
    entry = cache.get("pixels", origin.key, partial(_decode_all, origin, cache))
    pack = Pack.of(entry, channels=3 if origin.channel == "colour" else 1)
    names = ("records", "pages", "hashes", "preview", "coloured")
    return Pixels(pack, *(entry.meta[name] for name in names))


def pixel_hash(image: np.ndarray) -> bytes:
    """The same for the same picture, also when an 8-bit one was saved as 16-bit."""
    if image.dtype == np.uint16 and not (image[0] % 257).any() and not (image % 257).any():
        image = image.astype(np.uint8)
    hashed = hashlib.sha256(f"{image.dtype}{image.shape}".encode())
    hashed.update(np.ascontiguousarray(image).data)
    return hashed.digest()


def copies(pixels: Pixels) -> np.ndarray:
    """For each image, the first one that has the same pixels."""
    _, first, inverse = np.unique(pixels.hashes.view("V32"), return_index=True, return_inverse=True)
    return first[inverse.ravel()]


def _stamp(path: str) -> tuple[int, ...]:
    try:
        stat = Path(path).stat()
    except OSError:
        return ()  # Decoding names it, with all the other unreadable files.
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def _decode_all(origin: Origin, cache: Cache, stream: BinaryIO) -> dict[str, Any]:
    from harness.data.decode import probe, read_image

    problems: list[str] = []
    render = _renderer(origin.plugin.load()) if origin.plugin and not all(origin.paths) else None
    wanted, needed = list[tuple[int, int]](), 0
    for record, path in enumerate(origin.paths):
        try:
            headers = probe(Path(path)) if path else []
        except InputError as error:
            problems.append(str(error))
        else:
            wanted += [(record, page) for page in range(len(headers) or 1)]
            needed += sum(header.height * header.width * header.bits // 8 for header in headers)
    if any(origin.paths):
        cache.discard("pixels", origin.key.partition("-")[0] + "-*")
    cache.require_room(3 * needed if origin.channel == "colour" else needed)

    def decode(record: int, page: int) -> tuple[np.ndarray, bytes]:
        path = origin.paths[record]
        if render and not path:
            image = channel_of(render(record), origin.channel)
        else:
            image = read_image(path, origin.channel, page)
        return image, pixel_hash(image)

    hashes, previews, coloured = bytearray(), list[np.ndarray](), list[bool]()

    def images() -> Iterator[np.ndarray]:
        for future in _in_threads(partial(decode, *item) for item in wanted):
            try:
                image, hashed = future.result()
            except InputError as error:
                problems.append(str(error))
            if not problems:
                hashes.extend(hashed)
                coloured.append(has_colour(image))
                if not previews:
                    previews.append(shrunk(channel_of(image, "grey")))
                yield image

    index = write_pack(stream, images())
    if problems:
        raise InputError(
            f"{len(problems)} of the images cannot be read. Replace or remove them:"
            + bullets(problems, most=1000)
        )
    records, pages = np.array(wanted).T
    table = np.frombuffer(hashes, np.uint8).reshape(-1, 32)
    index |= {"records": records, "pages": pages, "hashes": table}
    return index | {"preview": previews[0], "coloured": np.array(coloured)}


def _renderer(dataset: Dataset) -> Callable[[int], np.ndarray]:
    records = sorted(dataset.records(), key=lambda record: record.name)

    def render(index: int) -> np.ndarray:
        image = np.asarray(dataset.render(records[index]))
        if not is_image(image):
            raise InputError(
                f"{records[index].name}: {dataset.name}.render gave {image.dtype} {image.shape}; "
                "it must return a uint8 or uint16 array of (height, width) or (3, height, width)"
            )
        return image

    return render


def _in_threads(calls: Iterable[Callable[[], T]]) -> Iterator[Future[T]]:
    """Run the calls in threads and yield them in order, with few images in memory at once."""
    threads = min(cores(), 8)
    with ThreadPoolExecutor(threads) as executor:
        window: deque[Future[T]] = deque()
        for call in calls:
            window.append(executor.submit(call))
            if len(window) > threads:
                yield window.popleft()
        yield from window


def shrunk(image: np.ndarray, side: int = PREVIEW_SIDE) -> np.ndarray:
    """In 8 bits, for looking at."""
    from PIL import Image

    step = max(1, max(image.shape) // (4 * side))
    small = image[::step, ::step]
    if image.dtype == np.uint16:
        small = np.minimum(small * (255 / max(1, np.percentile(small, 99.5))), 255)
    picture = Image.fromarray(small.astype(np.uint8))
    picture.thumbnail((side, side))
    return np.asarray(picture)
