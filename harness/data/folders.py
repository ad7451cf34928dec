"""Finding the images in a folder, and reading labels and groups from where they lie."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from harness.core.dataset import Record
from harness.core.errors import InputError
from harness.core.spelling import tidy
from harness.data.suffixes import READABLE, REFUSED

MAX_IMAGES = 2_000_000
JUNK_FOLDERS = frozenset(
    {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "system volume information"}
    | {"lost+found", "mlruns", "mlartifacts"}
)


def folder_records(root: Path) -> list[Record]:
    """`label/image` or `label/group/.../image`. An image outside any subfolder has no class."""
    records = []
    for name, path in walk(root):
        label, *rest = name.split("/")
        if rest:
            group = tidy(rest[0]) if len(rest) > 1 else None
            records.append(Record(name, tidy(label), group, path=path))
    if not records:
        raise InputError(
            f"{root}: no subfolder holds an image (TIFF, PNG, JPEG, BMP, PNM, GIF or WebP). "
            "Put each class in a subfolder, or add a manifest.csv with the columns path and label."
        )
    return records


def walk(root: Path) -> list[tuple[str, Path]]:
    """The relative name and the path of each image at any depth, sorted by name."""
    found = []
    for name, path in _images(root, "", frozenset()):
        found.append((record_name(name), path))
        if len(found) > MAX_IMAGES:
            raise InputError(f"{root}: past the limit of {MAX_IMAGES:,} images; use a part of it")
    return sorted(found)


def record_name(relative: str) -> str:
    """Printable and the same on every system, even where the bytes on disk are not UTF-8."""
    return unicodedata.normalize("NFC", os.fsencode(relative).decode(errors="backslashreplace"))


def _images(folder: Path, prefix: str, above: frozenset[Path]) -> Iterator[tuple[str, Path]]:
    real = folder.resolve()
    if real in above:  # A link to a folder that contains it.
        return
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed: {error.strerror}") from None
    files = {}
    for entry in entries:
        if not entry.is_dir():
            stem, dot, ending = entry.name.lower().rpartition(".")
            files[entry.name] = stem, dot + ending.strip()
        elif entry.name.lower() not in JUNK_FOLDERS:
            yield from _images(folder / entry.name, f"{prefix}{entry.name}/", above | {real})
    converted = {stem for stem, suffix in files.values() if suffix in READABLE}
    for name, (stem, suffix) in files.items():
        if suffix in READABLE or (suffix in REFUSED and stem not in converted):
            yield prefix + name, folder / name
