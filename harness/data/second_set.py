"""Listing a test set after a training set, so that the two are decoded and grouped as one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from harness.core.dataset import Record
from harness.core.spelling import folded
from harness.data.listing import UNGROUPED, Listing
from harness.data.related.names import name_families

SIDE = "side of the split"
"""The column that says which of the two sets an image is from."""
PREFIX = "test-data/"


def joined_listing(training: Listing, test: Listing, *, by_name: bool) -> Listing:
    """Groups with one name are one group, and so are files with one name, if `by_name`."""
    stated = [each.grouping for each in (training, test) if each.grouping != UNGROUPED]
    sides = [_with_groups(each, by_name) if stated else each.records for each in (training, test)]
    labels = {folded(record.label): record.label for record in training.records}
    groups = {folded(record.group): record.group for record in sides[0] if record.group}
    records = [replace(record, columns={**record.columns, SIDE: "train"}) for record in sides[0]]
    records += [
        replace(
            record,
            name=PREFIX + record.name,
            label=labels.get(folded(record.label), record.label),
            group=record.group and groups.get(folded(record.group), record.group),
            columns={**record.columns, SIDE: "test"},
        )
        for record in sides[1]
    ]
    first = 0 if training.grouping == UNGROUPED else len(training.records)
    end = len(records) if test.grouping == UNGROUPED else len(training.records)
    return replace(
        training,
        records=tuple(records),
        grouping=" and ".join(dict.fromkeys(stated)) or UNGROUPED,
        left_out=(*training.left_out, *(PREFIX + name for name in test.left_out)),
        former_names={},
        namesakes=tuple(_namesakes(training.records, test.records)) if by_name else (),
        ungrouped=range(first, end),
    )


def _with_groups(listing: Listing, by_name: bool) -> Sequence[Record]:
    """A set without groups gets those that it would have by itself."""
    records = listing.records
    if listing.grouping != UNGROUPED:
        return records
    families = name_families(records) if by_name else [None] * len(records)
    return [replace(r, group=family or r.name) for r, family in zip(records, families, strict=True)]


def _namesakes(training: Sequence[Record], test: Sequence[Record]) -> Iterator[tuple[int, int]]:
    """A recompressed flat field cannot be matched to its original by content.

    A name that recurs in a class's groups, such as `scan`, tells no file from another.
    """
    trained = defaultdict(list)
    for index, record in enumerate(training):
        trained[_stem(record)].append(index)
    in_one_group = {
        stem: found
        for stem, found in trained.items()
        if len({training[i].group for i in found}) == 1
    }
    for index, record in enumerate(test, len(training)):
        yield from ((original, index) for original in in_one_group.get(_stem(record), ()))


def _stem(record: Record) -> tuple[str, str]:
    return folded(record.label), folded(PurePosixPath(record.name).stem)
