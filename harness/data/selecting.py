"""A value for each image from a column or a regular expression: `--label-by` and `--group-by`."""

import re
from collections.abc import Sequence
from dataclasses import replace

from harness.core.dataset import Record
from harness.core.errors import InputError, bullets, suggest
from harness.core.spelling import key_form, tidy
from harness.data.columns import column_named

LEAVE_OUT = "|$"
"""Ends a pattern of `--label-by` that is not meant to match every image."""


def values_by(
    records: Sequence[Record], option: str, text: str, keywords: Sequence[str] = ()
) -> tuple[list[str], str]:
    """The values, empty where there is none, and their source in words."""
    columns = dict.fromkeys(name for record in records for name in record.columns)
    if column := column_named(text, columns):
        return [tidy(str(r.columns.get(column, ""))) for r in records], f"column '{column}'"
    if key_form(text) == "group" and any(record.group for record in records):
        return [record.group or "" for record in records], "column 'group'"
    try:
        pattern = re.compile(tidy(text) if not text.isascii() else text)
    except re.error as error:
        raise InputError(
            f"{option} '{text}' is neither a column nor a regular expression: {error}"
        ) from None

    def value(name: str) -> str:
        match = pattern.search(name)
        return "/".join(filter(None, match.groups() or [match[0]])) if match else ""

    # File names come first: in a path, `\d+` would find the class folder `2007`.
    if any(values := [value(record.name.rpartition("/")[2]) for record in records]):
        return values, f"pattern '{text}' in file names"
    if any(values := [value(record.name) for record in records]):
        return values, f"pattern '{text}' in paths"
    choices = [*keywords, *columns]
    raise InputError(
        f"{option} '{text}' is no column, and as a regular expression it matches no name (such "
        f"as '{records[0].name}'). {suggest(text, choices) if choices else ''}".strip()
    )


def lacking(source: str) -> str:
    """What is wrong with the images to which this source gives no value."""
    return "do not match it" if source.startswith("pattern") else "have no value in that column"


def relabelled(records: Sequence[Record], label_by: str) -> tuple[list[Record], list[str], str]:
    """The records with their new labels, the names of those left out, and the labels' source."""
    labels, source = values_by(records, "--label-by", label_by)
    pairs = list(zip(records, map(tidy, labels), strict=True))
    left_out = [record.name for record, label in pairs if not label]
    if left_out and not label_by.endswith(LEAVE_OUT):
        remedy = ""
        if source.startswith("pattern"):
            remedy = f" (to leave them out, give --label-by '{label_by}{LEAVE_OUT}')"
        raise InputError(
            f"--label-by '{label_by}': every image needs a label, but these {lacking(source)}"
            f"{remedy}:{bullets(left_out)}"
        )
    return [replace(record, label=label) for record, label in pairs if label], left_out, source
