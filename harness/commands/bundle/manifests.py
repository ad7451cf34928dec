"""A bundle's lists of images, with their digests."""

import csv
import hashlib
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.commands.bundle.places import Places
from harness.core.channel import Channel
from harness.core.dataset import Record
from harness.data.listing import manifest_of, stated_listing
from harness.data.pixel_digests import digest_column, pixel_digests
from harness.data.pixels import Origin, Pixels, load_pixels
from harness.data.simulate import MARK
from harness.planning.dataset import LoadedDataset, real_source
from harness.store.cache import Cache


@dataclass(frozen=True)
class ImageFolder:
    """A folder of images that whoever opens the bundle must supply."""

    link: str
    example: str
    """The name of an image in it."""


class Manifests:
    """One for each dataset and labelling. Its paths start from the link `images` beside it."""

    def __init__(self, root: Path, places: Places, cache: Cache) -> None:
        self._root, self._places, self._cache = root, places, cache
        self._pixels: dict[str, dict[Channel, Pixels]] = {}
        self.folders: dict[str, ImageFolder] = {}

    def place(self, source: Path, label_by: str | None) -> str:
        """What to give as `--data` in place of `source`."""
        return self._file(source, label_by).removesuffix("/manifest.csv")

    def add(self, source: Path, label_by: str | None, channel: Channel) -> None:
        file, source = self._file(source, label_by), source.absolute()
        pixels, folder = self._pixels.setdefault(file, {}), file.rpartition("/")[0]
        if channel in pixels:
            return
        records = stated_listing(source, label_by).records
        pixels[channel] = load_pixels(Origin.of(records, None, channel), self._cache)
        # Groups that come from subfolders are found there again.
        _write(self._root / file, records, pixels, groups=manifest_of(source) is not None)
        self.folders[folder] = ImageFolder(f"{folder}/images", records[0].name)
        real = real_source(source)
        if (mark := (real if real.is_dir() else real.parent) / MARK).exists():
            shutil.copyfile(mark, self._root / folder / MARK)

    def add_registered(self, data: LoadedDataset) -> None:
        """For the record only: a dataset plugin lists its images itself."""
        folder = self._places.of(data.pixels.digest, "data", data.part.name)
        file, pixels = self._root / folder / "images.csv", {data.origin.channel: data.pixels}
        if not file.exists():
            _write(file, data.listing.records, pixels, groups=True)

    def _file(self, source: Path, label_by: str | None) -> str:
        real = real_source(source)
        folder = self._places.of(real, "data", real.stem)
        return self._places.of((real, label_by), folder, "manifest", ".csv")


def _write(
    file: Path, records: Sequence[Record], pixels: Mapping[Channel, Pixels], *, groups: bool
) -> None:
    digests = {digest_column(channel): pixel_digests(each) for channel, each in pixels.items()}
    rows = []
    for index, record in enumerate(records):
        row = {"path": record.name, "label": record.label}
        if groups and record.group:
            row["group"] = record.group
        if record.time:
            row["time"] = record.time.isoformat()
        row |= record.columns
        if record.path:
            with record.path.open("rb") as stream:
                row["file_sha256"] = hashlib.file_digest(stream, "sha256").hexdigest()
        rows.append(row | {column: values[index] for column, values in digests.items()})
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w", newline="", encoding="utf-8") as text:
        writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
