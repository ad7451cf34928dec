"""The sheets of a spreadsheet file, as rows of text."""

from datetime import date
from pathlib import Path

from harness.core.errors import InputError

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """Each sheet from its first row on, so that a row's number is the one on the screen."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            sheets = {name: workbook.get_sheet_by_name(name) for name in workbook.sheet_names}
    except CalamineError as error:
        raise InputError(
            f"{path}: cannot be read as a spreadsheet ({error}). Save it again as .xlsx without "
            "a password, or as 'CSV UTF-8' with the ending .csv."
        ) from None
    return {
        name: [[_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
        for name, sheet in sheets.items()
    }


def _text(cell: object) -> str:
    """A spreadsheet stores the label 7 as 7.0."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, date) else str(cell).strip()
