"""Finding the files that a manifest's rows name."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

from harness.core.errors import InputError
from harness.core.spelling import folded, tidy
from harness.data.columns import path_columns
from harness.data.files import record_name, walk
from harness.data.table import Table

File = tuple[str, Path]
"""A record's name and its file."""
Matches = dict[int, list[File]]
"""For each line, the files that it could mean."""


def locate(root: Path, table: Table) -> tuple[str, Matches]:
    """The column that holds the paths, and the files that it names.

    Only when no path leads from `root` to a file are the folders below it tried, so that a
    missing file is never replaced by a namesake.
    """
    for attempt in _from_root, _from_subfolder, _by_name:
        found = {name: attempt(root, table.rows, name) for name in path_columns(table.columns)}
        counts = {name: sum(map(bool, matches.values())) for name, matches in found.items()}
        if most := max(counts.values()):
            break
    best, *others = [name for name, count in counts.items() if count == most]
    if rivals := [name for name in others if _files(found[name]) != _files(found[best])]:
        raise InputError(
            f"{table.header}: the columns '{best}' and '{rivals[0]}' name different files. "
            "Rename the one with the images to 'path'."
        )
    return best, found[best]


def _files(matches: Matches) -> list[list[str]]:
    return [[name for name, _ in files] for files in matches.values()]


def _from_root(root: Path, rows: Mapping[int, Mapping[str, str]], column: str) -> Matches:
    find = _finder(root)
    return {line: [file] if (file := find(row[column])) else [] for line, row in rows.items()}


def _from_subfolder(root: Path, rows: Mapping[int, Mapping[str, str]], column: str) -> Matches:
    """From the one folder beside the manifest that holds them all, such as `images`."""
    first = next(iter(rows.values()))[column]
    folders = [path for path in root.iterdir() if path.is_dir() and _finder(path)(first)]
    matches = _from_root(folders[0], rows, column) if len(folders) == 1 else {}
    return matches if all(matches.values()) else {}


def _by_name(root: Path, rows: Mapping[int, Mapping[str, str]], column: str) -> Matches:
    """At any depth, with or without the ending. Among namesakes, the row's values pick folders."""
    index: dict[str, list[File]] = defaultdict(list)
    folders = {}
    for item in walk(root):
        if item.kind in ("image", "unknown"):
            folders[item.name] = set(map(folded, item.name.split("/")[:-1]))
            parts = _loose(item.name).split("/")
            for tail in ("/".join(parts[start:]) for start in range(len(parts))):
                for key in {tail, tail.removesuffix(_loose(item.path.suffix))}:
                    index[key].append((item.name, item.path))
    matches = {}
    for line, row in rows.items():
        files = index.get(_loose(row[column].replace("\\", "/").removeprefix("./")), [])
        if len(files) > 1:
            values = {folded(value) for value in row.values()}
            shared = [len(values & folders[name]) for name, _ in files]
            most = max(shared)
            files = [file for file, count in zip(files, shared, strict=True) if count == most]
        matches[line] = files
    return matches


def _finder(root: Path) -> Callable[[str], File | None]:
    """Gives the record name and the file of a path as it was typed, perhaps on another system."""

    @cache
    def entries(folder: Path) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for entry in folder.iterdir() if folder.is_dir() else ():
            names.setdefault(_loose(record_name(entry.name)), []).append(entry.name)
        return names

    def respelt(path: Path) -> Path:
        """Windows and macOS ignore case, and macOS the form of accents."""
        if path.exists() or path == path.parent:
            return path
        parent = respelt(path.parent)
        names = entries(parent).get(_loose(path.name), [])
        return parent / (names[0] if len(names) == 1 else path.name)

    def find(typed: str) -> File | None:
        relative = typed.replace("\\", "/")
        path = root / relative
        try:
            if not path.is_file():
                path = respelt(path)
                if not path.is_file():
                    return None
                relative = str(path)
        except (OSError, ValueError):
            return None
        if relative.startswith("/") or ":" in relative:
            relative = os.path.relpath(path, root) if path.anchor == root.anchor else str(path)
        return record_name(os.path.normpath(relative).replace(os.sep, "/")), path

    return find


def _loose(name: str) -> str:
    return tidy(name).casefold()
