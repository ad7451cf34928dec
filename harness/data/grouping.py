"""Groups from `--group-by`, or from the columns and folders of a manifest without `group`."""

import re
from collections.abc import Sequence
from pathlib import Path

from harness.core.dataset import Record
from harness.core.errors import InputError, bullets
from harness.core.spelling import key_form, tidy
from harness.data.folders import folder_groups
from harness.data.selecting import lacking, values_by

SUBFOLDERS = "subfolders"
_GROUP_COLUMN = re.compile(
    r"(source|original|parent)?"
    r"(group|page|sheet|doc|document|scene|person|subject|participant|patient|writer)"
    r"(id|name|no|nr|num|number|index|key|label)?s?|(original|parent|source)(image|file|scan)(id)?"
)


def evident_groups(manifest: Path, records: Sequence[Record]) -> tuple[Sequence[str | None], str]:
    """From a column such as `page`, or from the folders. Of several, the coarsest."""
    labels = [record.label for record in records]
    candidates = {}
    for column in records[0].columns:
        values = [tidy(record.columns[column]) for record in records]
        divides_a_class = len(set(zip(labels, values, strict=True))) > len(set(labels))
        if _GROUP_COLUMN.fullmatch(key_form(column)) and divides_a_class:
            candidates[f"column '{column}'"] = values
    if folders := folder_groups(records):
        candidates[SUBFOLDERS] = folders
    if not candidates:
        return [None] * len(records), ""
    for grouping, groups in sorted(candidates.items(), key=lambda item: len(set(item[1]))):
        if all(_nested(other, groups, labels) for other in candidates.values()):
            return groups, grouping
    raise InputError(
        f"{manifest}: there is no column 'group', and {' and '.join(candidates)} would group the "
        "images in different ways. Add that column, or give --group-by COLUMN, REGEX or image."
    )


def _nested(inner: list[str], outer: list[str], labels: list[str]) -> bool:
    """Whether, within each class, every inner group lies in a single outer one."""
    pairs = set(zip(labels, inner, strict=True))
    return len(set(zip(labels, inner, outer, strict=True))) == len(pairs)


def groups_by(records: Sequence[Record], group_by: str) -> tuple[list[str], str]:
    """A group for each record from a column or a regular expression, and the grouping in words."""
    groups, grouping = values_by(records, "--group-by", group_by, ["image"])
    if missing := [record.name for record, group in zip(records, groups, strict=True) if not group]:
        raise InputError(
            f"--group-by '{group_by}': every image needs a group, but these {lacking(grouping)}:"
            + bullets(missing)
        )
    if len(set(groups)) < 2:
        raise InputError(
            f"--group-by '{group_by}' puts every image in the one group '{groups[0]}'. "
            "Give a column or a pattern that varies, such as '(page\\d+)'."
        )
    return groups, grouping
