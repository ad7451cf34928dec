"""Flat rows as CSV and JSON, in which every label stays text."""

import csv
import io
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from harness.core.text import visible

Rows = Sequence[Mapping[str, Any]]


class Best(str):
    """A cell's text that is shown in bold."""


def columns(rows: Rows) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def cell(value: Any) -> str:
    """A value as a person reads it in a table."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.1e}" if 0 < abs(value) < 1e-4 else f"{value:.4f}"
    return visible(str(value))


def to_json(rows: Rows) -> str:
    finite = [
        {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in row.items()}
        for row in rows
    ]
    return json.dumps(finite, indent=1) + "\n"


def to_csv(rows: Rows) -> str:
    """Numbers in full. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if not rows:
        return ""
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    for values in _grid(rows):
        writer.writerow(_inert(v) if isinstance(v, str) else v for v in values)
    return stream.getvalue()


def _grid(rows: Rows) -> list[list[Any]]:
    names = columns(rows)
    return [names, *([row.get(name) for name in names] for row in rows)]


def _inert(text: str) -> str:
    return ("'" if text.lstrip().startswith(("=", "+", "-", "@")) else "") + visible(text)
