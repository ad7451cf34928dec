"""The rows of a manifest, as editors and spreadsheets save it."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from harness.core.errors import InputError
from harness.data import workbook
from harness.data.columns import column_names, header_likeness
from harness.data.files import MAX_IMAGES

MAX_BYTES = 200_000_000
HEADER_ROWS = 50
"""How far down the header may be."""

Row = tuple[int, list[str]]
"""A line's number and its cells."""


@dataclass(frozen=True)
class Table:
    header: str
    """The file and line of the header, for messages."""
    columns: list[str]
    rows: dict[int, dict[str, str]]
    """By line. Empty rows are left out."""


def read_table(path: Path) -> Table:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: past the limit of {MAX_BYTES // 10**6} MB for a manifest")
        read = _read_sheet if path.suffix.lower() in workbook.SUFFIXES else _read_csv
        (header_line, header), lines = read(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be opened: {error.strerror}") from None
    where = f"{path}, line {header_line}"
    columns, rows = column_names(where, header), {}
    for line, cells in lines:
        if line <= header_line or not any(cells) or cells == header:
            continue
        if cells[0].startswith("#") and not any(cells[1:]):
            continue
        if any(cells[len(columns) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} values under {len(columns)} columns; "
                "put double quotes around a value that contains the delimiter"
            )
        cells += [""] * (len(columns) - len(cells))
        rows[line] = {column: cell for column, cell in zip(columns, cells, strict=False) if column}
        if len(rows) > MAX_IMAGES:
            raise InputError(f"{path}: past the limit of {MAX_IMAGES:,} images")
    if not rows:
        raise InputError(f"{path}: there is no row under the header; add one for each image")
    return Table(where, columns, rows)


def _read_sheet(path: Path) -> tuple[Row, Iterable[Row]]:
    sheets = workbook.read_sheets(path)
    tops = [
        (name, (number, cells))
        for name, rows in sheets.items()
        for number, cells in enumerate(rows[:HEADER_ROWS], 1)
    ]
    chosen, header = _find_header(path, tops)
    roles = header_likeness(header[1])[0]
    rivals = dict.fromkeys(name for name, row in tops if header_likeness(row[1])[0] == roles)
    if roles and len(rivals) > 1:
        raise InputError(
            f"{path}: several sheets list images ({', '.join(rivals)}). Put all the rows in one "
            "sheet, or save the one that you mean as a file of its own."
        )
    return header, enumerate(sheets[chosen], 1)


def _read_csv(path: Path) -> tuple[Row, Iterable[Row]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: not UTF-8 text. In a spreadsheet, save the manifest as "
            "'CSV UTF-8' or as .xlsx."
        ) from None
    tops = [
        (delimiter, (number, cells))
        for number, line in enumerate(islice(io.StringIO(text[:1_000_000]), HEADER_ROWS), 1)
        for delimiter in ",;\t|"
        for _, cells in _rows(path, line[:100_000].rstrip("\n"), delimiter)
    ]
    delimiter, header = _find_header(path, tops)
    return header, _rows(path, text, delimiter)


def _find_header(path: Path, tops: list[tuple[str, Row]]) -> tuple[str, Row]:
    """The first of the rows that look most like a header, with its delimiter or sheet."""
    filled = [(source, row) for source, row in tops if any(row[1])]
    if not filled:
        raise InputError(f"{path}: the manifest is empty; it needs the columns path and label")
    return max(filled, key=lambda each: header_likeness(each[1][1]))


def _rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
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
