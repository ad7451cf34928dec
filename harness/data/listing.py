"""The checked list of a dataset's images, with their labels and groups. No image is opened."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from harness.core.dataset import Record
from harness.core.errors import InputError, bullets, suggest
from harness.core.spelling import folded, tidy
from harness.data.dates import naive
from harness.data.files import MAX_IMAGES, walk
from harness.data.folders import folder_records
from harness.data.grouping import SUBFOLDERS, evident_groups, groups_by
from harness.data.manifest import manifest_records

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


def list_records(source: Path, group_by: str | None = None) -> Listing:
    """The images of a folder or a manifest. With `group_by`, its own groups may be incomplete."""
    source = source.absolute()
    if not source.exists():
        raise InputError(f"{source}: there is no such folder or manifest")
    manifest = _manifest_in(source) if source.is_dir() else source
    if manifest is None:
        records, left_out = folder_records(source)
        listing = _checked(str(source), records, SUBFOLDERS, group_by)
        return replace(listing, left_out=tuple(left_out))
    records, grouping = manifest_records(manifest, check_groups=group_by is None), "column 'group'"
    if group_by is None and not any(record.group for record in records):
        groups, grouping = evident_groups(manifest, records)
        records = [replace(r, group=group) for r, group in zip(records, groups, strict=True)]
    listing = _checked(str(manifest), records, grouping, group_by)
    if not source.is_dir():
        return listing
    used = {record.name for record in records}
    unlisted = (i.name for i in walk(source) if i.kind != "other" and i.name not in used)
    return replace(listing, left_out=tuple(unlisted))


def listing_of(records: Iterable[Record], group_by: str | None = None) -> Listing:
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
    return _checked("The dataset", placed, "the dataset's groups", group_by)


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


def _manifest_in(folder: Path) -> Path | None:
    try:
        named = sorted(path for path in folder.iterdir() if _MANIFEST.fullmatch(path.name))
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed: {error.strerror}") from None
    found = [path for path in named if path.name.lower() == "manifest.csv"]
    if named and not found:  # Passing over it would drop its groups.
        raise InputError(f"{named[0]}: save it as manifest.csv (CSV UTF-8), or move it away")
    if len(found) > 1:
        raise InputError(f"{folder}: holds several manifests; give one of them as --data")
    return found[0] if found else None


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
