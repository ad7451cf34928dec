"""The rows of a manifest, as editors and spreadsheets save it."""

import csv
import io
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from harness.core.errors import InputError
from harness.core.spelling import key_form, tidy

MAX_BYTES = 200_000_000
HEADER_ROWS = 50
"""How far down the header may be."""
REQUIRED, OPTIONAL = ("path", "label"), ("group", "time")


def read_table(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row with its line. Known columns get their usual names; empty rows are left out."""
    text = _text(path)
    delimiter, header_line, header = _find_header(path, text)
    columns = _column_names(f"{path}, line {header_line}", header)
    for line, cells in _rows(path, text, delimiter):
        if line <= header_line or not any(cells) or cells == header:
            continue
        if cells[0].startswith("#") and not any(cells[1:]):
            continue
        if any(cells[len(columns) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} values under {len(columns)} columns; "
                f"put double quotes around a value that contains {delimiter!r}"
            )
        cells += [""] * (len(columns) - len(cells))
        yield line, {column: cell for column, cell in zip(columns, cells, strict=False) if column}


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: past the limit of {MAX_BYTES // 10**6} MB for a manifest")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be opened: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: not UTF-8 text. A manifest is a CSV file; "
            "in a spreadsheet, save it as 'CSV UTF-8'."
        ) from None


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            # An unclosed quote would swallow the rows below it, and their images with them.
            if reader.line_num > line and not _quotes_close(text, cells):
                raise csv.Error("a double quote is never closed")
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}; check its double quotes") from None


def _quotes_close(text: str, cells: list[str]) -> bool:
    """Whether every cell of several lines stands properly quoted in the text."""
    return all('"{}"'.format(cell.replace('"', '""')) in text for cell in cells if "\n" in cell)


def _find_header(path: Path, text: str) -> tuple[str, int, list[str]]:
    """The delimiter, line and cells of the first row that names the required columns."""
    lines = list(islice(io.StringIO(text[:1_000_000]), HEADER_ROWS))
    rows = [
        (delimiter, number, cells)
        for number, line in enumerate(lines, 1)
        for delimiter in ",;\t|"
        for _, cells in _rows(path, line[:100_000].rstrip("\n"), delimiter)
        if any(cells)
    ]
    if not rows:
        raise InputError(f"{path}: the manifest is empty; it needs the columns path and label")

    def likeness(row: tuple[str, int, list[str]]) -> tuple[int, int]:
        return len(set(REQUIRED) & set(map(_name, row[2]))), len(row[2]) > 1

    return max(rows, key=likeness)


def _name(cell: str) -> str:
    return key_form(cell).lstrip("#")


def _column_names(where: str, header: list[str]) -> list[str]:
    known = REQUIRED + OPTIONAL
    columns = [_name(cell) if _name(cell) in known else tidy(cell) for cell in header]
    forms = [key_form(column) for column in columns]
    others = {key_form(column): column for column in columns if column and column not in known}
    for column in columns:
        if column and forms.count(key_form(column)) > 1:
            raise InputError(f"{where}: the column '{column}' occurs twice; rename or remove one")
    for name in (name for name in known if name not in columns):
        # A misspelt `group` would otherwise be kept as a further column, and its groups leak.
        near = get_close_matches(name, others, n=1, cutoff=0.8)
        near += [form for form in others if sorted(form) == sorted(name) and form[0] == name[0]]
        if near:
            raise InputError(
                f"{where}: did you mean '{name}' by the column '{others[near[0]]}'? "
                f"Rename it to '{name}', or to something unlike it."
            )
        if name in REQUIRED:
            raise InputError(
                f"{where}: there is no column '{name}' among {', '.join(columns)[:200]}. "
                "A manifest starts with a row that names path and label, and maybe group and time."
            )
    return columns
