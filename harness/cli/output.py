"""Where commands print: results on stdout, and everything else on stderr."""

import sys
from enum import StrEnum

from rich import box
from rich.console import RenderableType
from rich.table import Column, Table

from harness.analysis.export import Rows, cell, columns, to_csv, to_json
from harness.analysis.latex.table import to_latex
from harness.core.console import PlainConsole

NO_RESULTS = "This folder has no results yet. Try: harness run --grid quick"


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    latex = "latex"


out = PlainConsole(stderr=False)
err = PlainConsole(stderr=True)


def emit(rows: Rows, format: str, table: RenderableType | None = None) -> None:
    """Print flat rows on stdout. `table` replaces the plain table of all their columns."""
    if format != Format.table:
        sys.stdout.write({"csv": to_csv, "json": to_json, "latex": to_latex}[format](rows))
    elif table is not None:
        out.print(table)
    elif rows:
        names = columns(rows)
        heads = (Column(name, overflow="fold") for name in names)
        plain = Table(*heads, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in rows:
            plain.add_row(*(cell(row.get(name)) for name in names))
        out.print(plain)
