"""A manifest's rows as records."""

from pathlib import Path

from harness.core.dataset import Record
from harness.core.errors import InputError, bullets
from harness.core.spelling import folded, tidy
from harness.data.columns import column_named, label_column
from harness.data.dates import parse_times
from harness.data.locating import File, locate
from harness.data.table import read_table


def manifest_records(
    manifest: Path, label_by: str | None = None, check_groups: bool = True
) -> tuple[list[Record], str | None]:
    """The records, and the column of their labels: None when `label_by` names no column.

    Every fault is named at once, with its line.
    """
    table = read_table(manifest)
    rows, labelled = table.rows, None
    if label_by is None:
        labelled = label_column(table.header, table.columns)
    else:
        labelled = column_named(label_by, filter(None, table.columns))
    paths, matches = locate(manifest.parent, table)
    times, bad_times = parse_times({n: tidy(r["time"]) for n, r in rows.items() if r.get("time")})
    faults = list(bad_times.items())
    grouped = check_groups and any(row.get("group") for row in rows.values())
    classes = {folded(row[labelled]) for row in rows.values()} if labelled else set()
    records = []
    files: dict[str, int] = {}
    labels: dict[str, tuple[str, int]] = {}
    for line, row in rows.items():
        typed, found = row[paths], matches[line]
        label, group = tidy(row[labelled]) if labelled else "", tidy(row.get("group", "")) or None
        if labelled and not (found or label):
            faults.append((line, "the row names neither an image nor a label; remove it"))
            continue
        spelt, first = labels.setdefault(folded(label), (label, line))
        if labelled and not label:
            faults.append((line, f"the {labelled} is empty"))
        elif label != spelt:
            cause = f"differs only in case or spacing from '{spelt}' in line {first}"
            faults.append((line, f"the label '{label}' {cause}; spell them alike"))
        if grouped and group is None:
            faults.append((line, "the group is empty, though others have one, so it could leak"))
        if fault := _path_fault(typed, found, label, classes):
            faults.append((line, fault))
            continue
        [(name, path)] = found
        if files.setdefault(name, line) != line:
            faults.append((line, f"'{typed}' is already listed in line {files[name]}"))
        used = (paths, "group", "label") if labelled == "label" else (paths, "group")
        columns = {column: value for column, value in row.items() if column not in used}
        records.append(Record(name, label, group, times.get(line), path, columns))
    if faults:
        lines = [f"line {line}: {fault}" for line, fault in sorted(faults)]
        raise InputError(
            f"{manifest}: correct these rows (paths start from the manifest's folder):"
            + bullets(lines)
        )
    return records, labelled


def _path_fault(typed: str, found: list[File], label: str, classes: set[str]) -> str | None:
    if not typed:
        return "the path is empty"
    if not found:
        return f"there is no file '{typed}'"
    name = found[0][0]
    if len(found) > 1:
        return f"'{typed}' could be {name} or {found[1][0]}; write its path"
    if "/" in name and "/" not in typed and "\\" not in typed:
        folders = classes.intersection(map(folded, name.split("/")[:-1]))
        if folders and folded(label) not in folders:
            return f"'{typed}' is only in another class's folder; if {name} is meant, write that"
    return None
