"""Flat rows as `tabular`s that fit a page. Widths are estimated, in digits."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from harness.analysis.export import Best, Rows, cell, columns
from harness.analysis.latex.text import DEFINE_MISSING, MISSING, printed_width, typeset
from harness.core.text import visible

PAGE_WIDTH = 80
"""The text width of the class `article`, in digits of its small type."""
PAGE_LINES = 48
DIGIT_EM = 0.5
GAP = 1.5
LEAST_WRAPPED = 18
"""Text is wrapped to fit the page, down to this width. Further columns go in another part."""
NUMBER = re.compile(r"[-+*<>\d.,e ()]*|([-\d.]+ to [-\d.]+)")


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[str]
    numeric: bool
    width: float

    @classmethod
    def of(cls, heading: str, rows: Rows) -> "Column":
        values = [row.get(heading) for row in rows]
        cells = [value if isinstance(value, Best) else cell(value) for value in values]
        numeric = all(NUMBER.fullmatch(text) for text in cells)
        heading = visible(heading)
        longest_word = max(map(_width, heading.split()), default=0)
        width = max(min(longest_word, LEAST_WRAPPED), *map(_width, cells))
        return cls(heading, cells, numeric and width <= 2 * LEAST_WRAPPED, width)

    @property
    def least_width(self) -> float:
        return self.width if self.numeric else min(self.width, LEAST_WRAPPED)


def to_latex(rows: Rows, note: str = "", keys: int = 1) -> str:
    """A table with a note under it. One that is too wide or too long for a page comes in parts.

    Each part repeats the first `keys` columns. Where there are several, the first is left empty
    while it stays the same. `Best` values are bold.
    """
    if not rows:
        return ""
    every = [Column.of(heading, rows) for heading in columns(rows)]
    ditto = keys > 1
    parts = [
        _tabular(part, indices, ditto)
        for part in map(_fitted, _column_parts(every[:keys], every[keys:]))
        for indices in _row_parts(part, ditto)
    ]
    if note:
        parts.append(rf"\raggedright {typeset(visible(note), breakable=True)}")
    body = "\n\\par\\medskip\n".join(parts)
    lines = [r"\begingroup\footnotesize\setlength{\tabcolsep}{3pt}\setlength{\parindent}{0pt}"]
    if MISSING in body:
        lines.append(DEFINE_MISSING)
    return "\n".join([*lines, body, r"\par\endgroup", ""])


def _width(text: str) -> float:
    """Bold type is wider."""
    return (1.15 if isinstance(text, Best) else 1) * printed_width(text)


def _column_parts(keys: list[Column], others: list[Column]) -> Iterator[list[Column]]:
    part = list(keys)
    for column in others:
        needed = sum(each.least_width + GAP for each in (*part, column))
        if needed > PAGE_WIDTH and len(part) > len(keys):
            yield part
            part = list(keys)
        part.append(column)
    yield part


def _fitted(part: list[Column]) -> list[Column]:
    """Narrow the widest columns of text until the part fits."""
    for most in range(PAGE_WIDTH, LEAST_WRAPPED - 1, -1):
        widths = [each.width if each.numeric else min(each.width, most) for each in part]
        if sum(widths) + GAP * len(part) <= PAGE_WIDTH:
            break
    return [replace(each, width=width) for each, width in zip(part, widths, strict=True)]


def _texts(part: Sequence[Column], row: int, ditto: bool) -> list[str]:
    texts = [each.cells[row] for each in part]
    return ["", *texts[1:]] if ditto and texts[0] == part[0].cells[row - 1] else texts


def _row_parts(part: list[Column], ditto: bool) -> Iterator[range]:
    count, first, lines = len(part[0].cells), 0, 0
    for row in range(count):
        height = max(map(_lines, _texts(part, row, ditto), (each.width for each in part)))
        if lines + height > PAGE_LINES and row > first:
            yield range(first, row)
            first, lines = row, 0
        lines += height
    yield range(first, count)


def _lines(text: str, width: float) -> int:
    """Wrapped lines are about three quarters full."""
    return 1 if _width(text) <= width else math.ceil(_width(text) / (0.75 * width))


def _tabular(part: Sequence[Column], rows: range, ditto: bool) -> str:
    align = "".join("r" if each.numeric else "l" for each in part)
    head = [_heading(each) for each in part]
    body = [list(map(_cell, part, _texts(part, row, ditto and row > rows.start))) for row in rows]
    first, *others = (" & ".join(cells) + r" \\" for cells in (head, *body))
    rule = r"\hline"
    return "\n".join(
        [rf"\begin{{tabular}}{{{align}}}", rule, first, rule, *others, rule, r"\end{tabular}"]
    )


def _heading(column: Column) -> str:
    if _width(column.heading) <= column.width:
        return typeset(column.heading)
    return _wrapped(column.heading, column, "b")


def _cell(column: Column, text: str) -> str:
    if column.numeric:
        # Decimals only, so that a label such as 2019-07 keeps its hyphen.
        shown = re.sub(r"(?<![\de])-(?=\d+\.)", "$-$", typeset(text))
        shown = re.sub(r"(\.\d+)-(?=\d+\.)", r"\1--", shown)
    elif _width(text) > column.width:
        shown = _wrapped(text, column, "t")
    else:
        shown = typeset(text)
    return rf"\textbf{{{shown}}}" if isinstance(text, Best) else shown


def _wrapped(text: str, column: Column, position: str) -> str:
    ragged = r"\raggedleft" if column.numeric else r"\raggedright"
    content = rf"{ragged}\strut {typeset(text, breakable=True)}\strut"
    return rf"\parbox[{position}]{{{column.width * DIGIT_EM:.1f}em}}{{{content}}}"
