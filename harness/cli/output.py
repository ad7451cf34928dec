"""Where commands print: results on stdout, and everything else on stderr."""

import sys
from enum import StrEnum
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from harness.analysis.export import Rows, cell, columns, to_csv, to_json, to_latex, visible

PIPED_WIDTH = 1000
NO_RESULTS = "This folder has no results yet. Try: harness run --grid quick"


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    latex = "latex"


class PlainConsole(Console):
    """Prints a string as it is: a file name is never markup, an emoji or an escape sequence."""

    def __init__(self, *, stderr: bool) -> None:
        width = None if (sys.stderr if stderr else sys.stdout).isatty() else PIPED_WIDTH
        super().__init__(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str("\n".join(map(visible, text.split("\n"))), **options)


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
