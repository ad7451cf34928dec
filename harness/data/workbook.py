"""The sheets of a spreadsheet file, as rows of text."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from harness.core.errors import InputError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """Each sheet from its first row on, so that a row's number is the one on the screen."""
    from python_calamine import CalamineError, CalamineWorkbook

    merges = path.suffix.lower() != ".ods"
    try:
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            return {
                name: _rows(workbook.get_sheet_by_name(name, load_merged_cells=merges), merges)
                for name in workbook.sheet_names
            }
    except CalamineError as error:
        raise InputError(
            f"{path}: cannot be read as a spreadsheet ({error}). Save it again as .xlsx without "
            "a password, or as 'CSV UTF-8' with the ending .csv."
        ) from None


def _rows(sheet: "CalamineSheet", merges: bool) -> list[list[str]]:
    """A cell that is merged down several rows stands for each of them."""
    rows = [[_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _text(cell: object) -> str:
    """A spreadsheet stores the label 7 as 7.0."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, date) else str(cell).strip()
