"""Flat rows as CSV, JSON and LaTeX, in which every label stays text."""

import csv
import io
import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from harness.core.text import visible

Rows = Sequence[Mapping[str, Any]]

LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # Braces stop `[` and `*` from becoming arguments of the line break before them.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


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


def to_latex(rows: Rows, note: str = "") -> str:
    """A `tabular` that needs no package, with a note in small type under it."""
    if not rows:
        return ""
    names = columns(rows)
    words = [any(re.search("[a-zA-Z]{2}", cell(row.get(name))) for row in rows) for name in names]
    align = "".join("l" if text else "r" for text in words)
    head, *body = (" & ".join(map(_typeset, values)) + r" \\" for values in _grid(rows))
    lines = [rf"\begin{{tabular}}{{{align}}}", r"\hline", head, r"\hline", *body, r"\hline"]
    lines += [r"\end{tabular}", *([rf"\par{{\footnotesize {_typeset(note)}\par}}"] if note else [])]
    return "\n".join([*lines, ""])


def _grid(rows: Rows) -> list[list[Any]]:
    names = columns(rows)
    return [names, *([row.get(name) for name in names] for row in rows)]


def _typeset(value: Any) -> str:
    return re.sub("-(?=-)", "-{}", cell(value).translate(LATEX))


def _inert(text: str) -> str:
    return ("'" if text.lstrip().startswith(("=", "+", "-", "@")) else "") + visible(text)
