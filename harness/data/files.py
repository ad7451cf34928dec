"""Finding the files in a folder, and telling images from the rest."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from harness.core.errors import InputError, bullets
from harness.data.suffixes import NOT_IMAGES, PREFERENCE, REFUSED

MAX_IMAGES = 2_000_000
_SYSTEM_NAME = re.compile(
    r"\.[^.].*|thumbs\.db|desktop\.ini|__macosx|__pycache__|@eadir|\$recycle\.bin"
    r"|system volume information|lost\+found|mlruns|mlartifacts|simulated\.txt",
    re.IGNORECASE,
)
"""Files and folders that programs leave behind."""

FileKind = Literal["image", "unknown", "broken link", "other"]


class FolderItem(NamedTuple):
    name: str
    """The relative path. That of an empty folder ends in a slash."""
    path: Path
    kind: FileKind


def walk(root: Path) -> list[FolderItem]:
    """The files and empty folders at any depth, sorted by name."""
    found = list(islice(_items(root, "", frozenset()), MAX_IMAGES + 1))
    if len(found) > MAX_IMAGES:
        raise InputError(f"{root}: past the limit of {MAX_IMAGES:,} images; use a part of it")
    return sorted(found)


def given_files(paths: Sequence[Path]) -> list[FolderItem]:
    """The files given, and those in the folders given, each once. Some may be no images."""
    if missing := [str(path) for path in paths if not path.exists()]:
        raise InputError(f"There is no such file or folder:{bullets(missing)}")
    files: dict[Path, FolderItem] = {}
    for path in paths:
        if path.is_dir():
            items = [item for item in walk(path) if not item.path.is_dir()]
        else:
            _, _, ending = path.name.lower().rpartition(".")
            # A shell's `*` includes notes, and the files that programs leave behind.
            other = f".{ending}" in NOT_IMAGES or _SYSTEM_NAME.fullmatch(path.name)
            items = [FolderItem(path.name, path, "other" if other else "unknown")]
        for item in items:
            files.setdefault(item.path.absolute(), item)
    if not files:
        raise InputError(f"There is no file in:{bullets([str(path) for path in paths])}")
    return list(files.values())


def record_name(relative: str) -> str:
    """Printable and the same on every system, even where the bytes on disk are not UTF-8."""
    return unicodedata.normalize("NFC", os.fsencode(relative).decode(errors="backslashreplace"))


def without_shared_folders(names: Sequence[str]) -> list[str]:
    """The folders that hold all the images say where a dataset lies, not what it is."""
    shared = os.path.commonprefix(names).rfind("/") + 1  # noqa: RUF071
    return [name[shared:] for name in names]


def _items(folder: Path, prefix: str, above: frozenset[Path]) -> Iterator[FolderItem]:
    real = folder.resolve()
    if real in above:  # A link to a folder that contains it.
        return
    try:
        entries = [entry for entry in os.scandir(folder) if not _SYSTEM_NAME.fullmatch(entry.name)]
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed: {error.strerror}") from None
    if not entries:
        yield FolderItem(record_name(prefix), folder, "other")
    files = {}
    for entry in entries:
        path = folder / entry.name
        if entry.is_symlink() and not path.exists():
            yield FolderItem(record_name(prefix + entry.name), path, "broken link")
        elif entry.is_dir():
            yield from _items(path, f"{prefix}{entry.name}/", above | {real})
        else:
            stem, _, ending = entry.name.lower().rpartition(".")
            files[path] = stem, f".{ending.strip()}"  # A plain README gets `.readme`.
    best: dict[str, int] = {}
    for stem, suffix in files.values():
        if suffix in PREFERENCE and suffix not in REFUSED:
            best[stem] = min(PREFERENCE[suffix], best.get(stem, PREFERENCE[suffix]))
    for path, (stem, suffix) in files.items():
        yield FolderItem(record_name(prefix + path.name), path, _kind(suffix, best.get(stem)))


def _kind(suffix: str, best: int | None) -> FileKind:
    """`best` is the lowest rank among the readable files of the same name."""
    if suffix in NOT_IMAGES or (best is not None and PREFERENCE.get(suffix) != best):
        return "other"
    return "image" if suffix in PREFERENCE else "unknown"
