"""Reading labels and groups from the folders that images lie in."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from harness.core.dataset import Record
from harness.core.errors import InputError, bullets
from harness.core.spelling import key_form, tidy
from harness.data.files import FolderItem, walk

FORMATS = "such as TIFF, PNG, JPEG or a scanned PDF"
_SPLIT = re.compile(
    r"\d*((?P<train>train(ing)?)|(?P<validation>val(id|idation)?|dev)"
    r"|(?P<test>test(ing)?|eval(uation)?|holdout))(set|data|images)?"
)


def folder_records(root: Path) -> tuple[list[Record], list[str]]:
    """Of `label/image` and `label/group/.../image`, and the names of all that is left out.

    Folders such as `train` and `test` are neither classes nor groups, but the column `split`.
    """
    items = _items(root)
    splits = _top_splits(root, items)
    records, left_out = [], []
    unknown: dict[str, str] = {}
    for item in items:
        folders = item.name.split("/")[:-1]
        columns = {}
        if folders and folders[0] in splits:
            columns["split"] = folders.pop(0)
        elif len(folders) > 1 and _is_split(folders[1]):
            columns["split"] = folders.pop(1)
        if folders and item.kind == "image":
            group = tidy(folders[1]) if len(folders) > 1 else None
            records.append(Record(item.name, tidy(folders[0]), group, None, item.path, columns))
        else:
            left_out.append(item.name)
        if folders and item.kind == "unknown":
            unknown.setdefault(tidy(folders[0]), item.name)
    labels = {record.label for record in records}
    if lost := [
        f"{label} (holds {name})" for label, name in unknown.items() if label not in labels
    ]:
        raise InputError(
            f"{root}: these classes have no file that ends like an image ({FORMATS}). Convert "
            "their files without loss, or list them in a manifest.csv if only the ending is "
            f"unusual. If a folder is no class, move it away:{bullets(lost)}"
        )
    if not records:
        where = f"no subfolder of {', '.join(splits)}" if splits else "no subfolder"
        raise InputError(
            f"{root}: {where} holds an image ({FORMATS}). Put each class in a subfolder, or add a "
            f"manifest.csv with the columns path and label.{_other_ways_to_label(items)}"
        )
    return records, left_out


def unlabelled_records(root: Path) -> tuple[list[Record], list[str]]:
    """For `--label-by`: the images at any depth, and the names of all else."""
    items, records = _items(root), []
    for item in (item for item in items if item.kind == "image"):
        split = next(filter(_is_split, item.name.split("/")[:-1][:2]), None)
        records.append(
            Record(item.name, "", None, None, item.path, {"split": split} if split else {})
        )
    if not records:
        raise InputError(f"{root}: the folder holds no image ({FORMATS}).")
    return records, [item.name for item in items if item.kind != "image"]


def _items(root: Path) -> list[FolderItem]:
    items = walk(root)
    if broken := [item.name for item in items if item.kind == "broken link"]:
        raise InputError(
            f"{root}: these links lead nowhere. Restore or mount what they point to, or remove "
            f"them:{bullets(broken)}"
        )
    return items


def _other_ways_to_label(items: Sequence[FolderItem]) -> str:
    tables = [item.path for item in items if item.path.suffix.lower() in (".csv", ".tsv", ".xlsx")]
    if tables:
        return f" If {tables[0].name} lists the images, give --data {tables[0]}"
    if images := [item.name for item in items if item.kind == "image"]:
        return (
            f" If the class is part of a name such as {images[0]}, give --label-by with a regular "
            r"expression that captures it: '^(.+)_\d+\.' takes all before the last number."
        )
    return ""


def folder_groups(records: Sequence[Record]) -> list[str] | None:
    """Where folders do not give the labels: the first level that divides a class into groups."""
    paths = [[f for f in r.name.split("/")[:-1] if not _is_split(f)] for r in records]
    for level in range(max(map(len, paths))):
        folders = [path[level] if level < len(path) else "" for path in paths]
        per_class: dict[str, set[str]] = {}
        for record, folder in zip(records, folders, strict=True):
            if folder:
                per_class.setdefault(record.label, set()).add(folder)
        # Two folders at the top are kinds of image, such as `flat` and `natural`.
        if max(map(len, per_class.values())) >= (2 if level else 3):
            return folders
    return None


@cache
def split_role(name: str) -> str | None:
    """`train`, `validation` or `test`, for a folder or a value that names one of these sides."""
    match = _SPLIT.fullmatch(key_form(name))
    return next((role for role, text in match.groupdict().items() if text), None) if match else None


def _is_split(folder: str) -> bool:
    return split_role(folder) is not None


def _top_splits(root: Path, items: Sequence[FolderItem]) -> list[str]:
    """The top folders that divide the data, as `train` and `test` do, instead of naming a class."""
    images = (item.name for item in items if item.kind != "other" and "/" in item.name)
    tops = sorted({name.partition("/")[0] for name in images})
    splits = [top for top in tops if _is_split(top)]
    if len(splits) < min(2, len(tops)):
        return []
    if others := [top for top in tops if top not in splits]:
        raise InputError(
            f"{root}: the classes are read from the folders below {', '.join(splits)}, so it is "
            f"unclear what these are. Move each into one of those, or away:{bullets(others)}"
        )
    return splits
