"""The checked list of a dataset's images, with their labels and groups. No image is opened."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from harness.core.dataset import Record
from harness.core.errors import InputError, bullets, suggest
from harness.core.spelling import folded, tidy
from harness.data.dates import naive
from harness.data.files import MAX_IMAGES, record_name, walk, without_shared_folders
from harness.data.folders import folder_records, unlabelled_records
from harness.data.grouping import SUBFOLDERS, evident_groups, groups_by
from harness.data.manifest import manifest_records
from harness.data.selecting import relabelled

UNGROUPED = "each image is its own group"
_MANIFEST = re.compile(r"manifest\.(csv(\.csv|\.txt)?|tsv|xlsx?|ods)", re.IGNORECASE)


@dataclass(frozen=True)
class Listing:
    records: tuple[Record, ...]
    """Sorted by name. Either all have a group, or none has."""
    grouping: str
    """Where the groups come from, in words."""
    left_out: tuple[str, ...] = ()
    """The files and empty folders that were in the folder given, and are not used."""
    labelling: str = ""
    """Where the labels come from, unless from class folders or a column `label`."""
    former_names: Mapping[str, str] = field(default_factory=dict)
    """What release 0.2.0 called the images that it named from the manifest's folder."""
    namesakes: tuple[tuple[int, int], ...] = ()
    """Pairs of records, from a training and a test set, that have the same name."""
    ungrouped: range = range(0)
    """The records of a training or a test set that came without groups."""


def list_records(source: Path, group_by: str | None = None, label_by: str | None = None) -> Listing:
    """The images of a folder or a manifest. With `group_by`, its own groups may be incomplete."""
    source = source.absolute()
    manifest = manifest_of(source)
    stated = stated_listing(source, label_by, check_groups=group_by is None)
    records, grouping = list(stated.records), stated.grouping
    classes_are_folders = manifest is None and label_by is None
    if group_by is None and not classes_are_folders and not any(r.group for r in records):
        groups, grouping = evident_groups(manifest or source, records)
        records = [replace(r, group=group) for r, group in zip(records, groups, strict=True)]
    checked = _checked(str(manifest or source), records, grouping, group_by)
    return replace(stated, records=checked.records, grouping=checked.grouping)


def stated_listing(source: Path, label_by: str | None, *, check_groups: bool = False) -> Listing:
    """With only the groups that class folders or a column `group` state, complete or not."""
    manifest, column = manifest_of(source), None
    former_names: dict[str, str] = {}
    if manifest is None:
        records, left_out = (folder_records if label_by is None else unlabelled_records)(source)
    else:
        records, column = manifest_records(manifest, label_by, check_groups)
        left_out = _unlisted(source, records) if source.is_dir() else []
        records, former_names = _named_from_common_folder(manifest.parent, records)
    labelling = f"column '{column}'" if column not in (None, "label") else ""
    if label_by is not None and column is None:
        records, unmatched, labelling = relabelled(records, label_by)
        left_out = sorted([*left_out, *unmatched])
    return Listing(
        records=tuple(sorted(records, key=lambda record: record.name)),
        grouping="column 'group'" if manifest else SUBFOLDERS,
        left_out=tuple(left_out),
        labelling=labelling,
        former_names=former_names,
    )


def manifest_of(source: Path) -> Path | None:
    """The file itself, or the manifest in a folder."""
    if not source.exists():
        raise InputError(f"{source}: there is no such folder or manifest")
    if not source.is_dir():
        return source
    try:
        named = sorted(path for path in source.iterdir() if _MANIFEST.fullmatch(path.name))
    except OSError as error:
        raise InputError(f"{source}: cannot be listed: {error.strerror}") from None
    found = [path for path in named if path.name.lower() == "manifest.csv"] or named
    if len(found) > 1:
        raise InputError(f"{source}: holds several manifests; give one of them as --data")
    return found[0] if found else None


def listing_of(
    records: Iterable[Record], group_by: str | None = None, label_by: str | None = None
) -> Listing:
    """Check a dataset plugin's records as those of a folder are checked."""
    given = list(records)
    if len(given) > MAX_IMAGES:
        raise InputError(f"The dataset is past the limit of {MAX_IMAGES:,} images")
    if bad := [repr(record) for record in given if not _well_formed(record)]:
        raise InputError(
            "A dataset's records() must give `harness.Record`s, with a name and a label as text, "
            f"a group as text or None, and a time as a datetime or None:{bullets(bad, 5)}"
        )
    placed = [replace(r, path=Path(r.path).absolute()) if r.path else r for r in given]
    left_out, labelling = list[str](), ""
    if label_by is not None and placed:
        placed, left_out, labelling = relabelled(placed, label_by)
    if left_out and not all(record.path for record in given):
        raise InputError(
            f"--label-by '{label_by}' cannot leave out images that a dataset makes on demand. "
            "Write them to a folder with `harness simulate`, and give that as --data."
        )
    listing = _checked("The dataset", placed, "the dataset's groups", group_by)
    return replace(listing, left_out=tuple(left_out), labelling=labelling)


def regroup(listing: Listing, group_by: str) -> Listing:
    """Apply `--group-by COLUMN|REGEX|image`."""
    if folded(group_by) == "image":
        return Listing(tuple(replace(r, group=None) for r in listing.records), UNGROUPED)
    groups, grouping = groups_by(listing.records, group_by)
    return Listing(_with_groups(listing.records, groups), grouping)


def class_order(listing: Listing, order: Sequence[str] = ()) -> tuple[tuple[str, ...], bool]:
    """The classes, and whether they are periods from early to late. If not, they are by name."""
    labels = sorted({record.label for record in listing.records})
    if order:
        return _stated_order(labels, order), True
    times: dict[str, list[datetime]] = {label: [] for label in labels}
    for record in listing.records:
        if record.time:
            times[record.label].append(naive(record.time))
    if all(times.values()):
        spans = sorted((min(each), max(each), label) for label, each in times.items())
        # Periods may meet on one date, but two classes of one and the same date have no order.
        if all(a[1] <= b[0] and a[0] < b[1] for a, b in pairwise(spans)):
            return tuple(label for *_, label in spans), True
    return tuple(labels), False


def _unlisted(folder: Path, records: Sequence[Record]) -> list[str]:
    used = {os.path.normpath(record.path or "") for record in records}
    found = (item for item in walk(folder) if item.kind != "other")
    return [item.name for item in found if os.path.normpath(item.path) not in used]


def _named_from_common_folder(
    root: Path, records: list[Record]
) -> tuple[list[Record], dict[str, str]]:
    """Where images lie outside `root`, the way from there is no part of their names.

    Also returns each new name's former one.
    """
    if not any(record.name.startswith("../") for record in records):
        return records, {}
    names = without_shared_folders([record_name(os.path.normpath(root / r.name)) for r in records])
    pairs = list(zip(names, records, strict=True))
    return [replace(r, name=name) for name, r in pairs], {name: r.name for name, r in pairs}


def _well_formed(record: object) -> bool:
    return (
        isinstance(record, Record)
        and all(isinstance(text, str) and text.strip() for text in (record.name, record.label))
        and isinstance(record.group, str | None)
        and isinstance(record.time, datetime | None)
    )


def _checked(where: str, records: list[Record], grouping: str, group_by: str | None) -> Listing:
    records = sorted(records, key=lambda record: record.name)
    _check_labels(where, records)
    if twice := [a.name for a, b in pairwise(records) if a.name == b.name]:
        raise InputError(f"{where}: these names occur twice; rename one of each:{bullets(twice)}")
    paths = Counter(str(record.path) for record in records if record.path)
    if twice := [path for path, count in paths.items() if count > 1]:
        raise InputError(f"{where}: these files are listed twice; keep one:{bullets(twice)}")
    if group_by is not None:
        return regroup(Listing(tuple(records), grouping), group_by)
    loose = [record.name for record in records if not record.group]
    if len(loose) == len(records):
        return Listing(_with_groups(records, [None] * len(records)), UNGROUPED)
    if loose:
        grouped = next(record for record in records if record.group)
        raise InputError(
            f"{where}: some images have a group ('{grouped.name}' is in '{grouped.group}'), but "
            f"these have none and could leak. Give each a group ({grouping}), or use --group-by:"
            + bullets(loose)
        )
    return Listing(_with_groups(records, [record.group for record in records]), grouping)


def _check_labels(where: str, records: Sequence[Record]) -> None:
    spellings: dict[str, list[str]] = {}
    for label in sorted({record.label for record in records}):
        spellings.setdefault(folded(label), []).append(f"'{label}'")
    if alike := [" and ".join(each) for each in spellings.values() if len(each) > 1]:
        raise InputError(
            f"{where}: these labels differ only in case or spacing. Spell them alike if they are "
            f"one class, and clearly apart if not:{bullets(alike)}"
        )
    if not records:
        raise InputError(f"{where}: there is no image. Give each class a subfolder or a label")


def _with_groups(records: Sequence[Record], groups: Sequence[str | None]) -> tuple[Record, ...]:
    """Groups that differ only in case or spacing become one, which can only prevent a leak."""
    first: dict[str, str] = {}
    usual = {g: first.setdefault(folded(g), g) for g in sorted(filter(None, set(groups)))}
    merged = (usual.get(group or "") for group in groups)
    return tuple(
        record if record.group == group else replace(record, group=group)
        for record, group in zip(records, merged, strict=True)
    )


def _stated_order(labels: list[str], order: Sequence[str]) -> tuple[str, ...]:
    known = {folded(label): label for label in labels}
    for name in order:
        if folded(name) not in known:
            raise InputError(f"order: there is no class '{tidy(name)}'. {suggest(name, labels)}")
    stated = tuple(known[folded(name)] for name in order)
    if sorted(stated) != labels:
        raise InputError(
            f"order must name each class once, from early to late: {', '.join(labels)}"
        )
    return stated
