"""A manifest's rows as records."""

import os
from collections.abc import Callable
from functools import cache
from itertools import islice
from pathlib import Path

from harness.core.dataset import Record
from harness.core.errors import InputError, bullets
from harness.core.spelling import folded, tidy
from harness.data.dates import parse_times
from harness.data.files import MAX_IMAGES, record_name
from harness.data.table import read_table


def manifest_records(manifest: Path, check_groups: bool = True) -> list[Record]:
    """Every fault is named at once, with its line."""
    rows = dict(islice(read_table(manifest), MAX_IMAGES + 1))
    if len(rows) > MAX_IMAGES:
        raise InputError(f"{manifest}: past the limit of {MAX_IMAGES:,} images")
    if not rows:
        raise InputError(f"{manifest}: there is no row under the header; add one for each image")

    times, bad_times = parse_times({n: tidy(r["time"]) for n, r in rows.items() if r.get("time")})
    faults = list(bad_times.items())
    grouped = check_groups and any(row.get("group") for row in rows.values())
    find, records = _finder(manifest.parent), []
    files: dict[str, int] = {}
    labels: dict[str, tuple[str, int]] = {}
    for line, row in rows.items():
        typed, label = row.pop("path"), tidy(row.pop("label"))
        group = tidy(row.pop("group", "")) or None
        found = find(typed)
        if not (found or label):
            faults.append((line, "the row names neither an image nor a label; remove it"))
            continue
        spelt, first = labels.setdefault(folded(label), (label, line))
        if not label:
            faults.append((line, "the label is empty"))
        elif label != spelt:
            cause = f"differs only in case or spacing from '{spelt}' in line {first}"
            faults.append((line, f"the label '{label}' {cause}; spell them alike"))
        if grouped and group is None:
            faults.append((line, "the group is empty, though others have one, so it could leak"))
        if not typed:
            faults.append((line, "the path is empty"))
        elif found is None:
            faults.append((line, f"there is no file '{typed}'"))
        elif files.setdefault(found[0], line) != line:
            faults.append((line, f"'{typed}' is already listed in line {files[found[0]]}"))
        else:
            records.append(Record(found[0], label, group, times.get(line), found[1], row))
    if faults:
        lines = [f"line {line}: {fault}" for line, fault in sorted(faults)]
        raise InputError(
            f"{manifest}: correct these rows (paths start from the manifest's folder):"
            + bullets(lines)
        )
    return records


def _finder(root: Path) -> Callable[[str], tuple[str, Path] | None]:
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

    def find(typed: str) -> tuple[str, Path] | None:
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
