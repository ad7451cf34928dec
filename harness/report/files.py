"""The report's figures as PDF, and its tables as CSV and LaTeX, for a paper."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from harness.analysis.board import Board, Entry, boards
from harness.analysis.comparison import PAIR_HEADS, pair_figures, pair_rows
from harness.analysis.export import Rows, to_csv, to_latex
from harness.analysis.findings import Audits
from harness.analysis.ranking import figures, shows_periods
from harness.core.files import atomic
from harness.core.records import Result
from harness.report import drawing, methods, tables
from harness.report.drawing import Plot
from harness.report.maps import defect_rows
from harness.report.page import plots

MOST_CONFUSIONS = 3
"""Drawn as PDF. The tables have them all."""
HEADS = ["Balanced (%)", "95% interval", "Per image (%)", "Per sample (%)", "Fit (s)"]
PERIOD_HEADS = ["Period error", "Pair order (%)"]


def export_files(results: Sequence[Result], folder: Path, audits: Audits) -> list[Path]:
    """Write `NUMBER-DATASET-WHAT.pdf`, `.csv` and `.tex` for each board, and return their paths."""
    written = []
    for number, board in enumerate(boards(results), 1):
        stem = re.sub(
            r"[^A-Za-z0-9]+", "-", " ".join([str(number), board.name[-40:], *board.marks])
        )
        for name, content in _files(board, audits):
            written.append(folder / f"{stem.rstrip('-')}-{name}")
            with atomic(written[-1], durable=False) as stream:
                stream.write(content)
    return written


def _files(board: Board, audits: Audits) -> Iterator[tuple[str, bytes]]:
    for plot in plots(board):
        yield f"{plot.name}.pdf", plot.render("pdf", board)
    for name, title, matrix in _matrices(board):
        yield f"{name}.pdf", Plot(name, title, "", partial(matrix.draw, title)).render("pdf", board)
    data = {
        "ranking": [entry.row for entry in board.entries],
        "pairs": pair_rows(board),
        "confusion": [_of(e) | row for e in board.scored for row in _confusion_rows(e)],
        "defects": [_of(e) | row for e in board.scored for row in defect_rows(e)],
        "tallies": [_of(e) | row for e in board.scored for row in tables.tally_rows(e)],
        "audit": [
            _of(e) | dict(row) for e in board.entries for row in audits.get(e.row["key"], [])
        ],
        "configurations": methods.configuration_rows(board),
    }
    # CSV keeps every column at full precision; the two tables for a paper must fit its page.
    typeset: dict[str, Rows] = {"ranking": _ranking(board), "pairs": _pairs(board)}
    for name, rows in data.items():
        if rows:
            yield f"{name}.csv", to_csv(rows).encode()
            note = f"{board.title}: {board.facts}"
            yield f"{name}.tex", to_latex(typeset.get(name, rows), note).encode()
    yield "methods.txt", f"{methods.paragraph(board)}\n".encode()


def _matrices(board: Board) -> Iterator[tuple[str, str, tables.Matrix]]:
    if board.pairs:
        title = "Lead of the row over the column, in points; coloured where Holm p < 0.05"
        yield "significance", title, tables.significance(board)
    for entry in board.scored[:MOST_CONFUSIONS]:
        title = f"{drawing.label(entry)}: answers, as % of each true class (row)"
        yield f"confusion-{entry.place + 1}", title, tables.confusion_matrix(entry)


def _of(entry: Entry) -> dict[str, Any]:
    return {"configuration": entry.marked}


def _confusion_rows(entry: Entry) -> list[dict[str, Any]]:
    classes = entry.result.catalogue.classes
    return [
        {"true": true} | {f"as {given}": count for given, count in zip(classes, row, strict=True)}
        for true, row in zip(classes, tables.confusion_counts(entry).tolist(), strict=True)
    ]


def _ranking(board: Board) -> Rows:
    periods = shows_periods(board)
    heads = HEADS + PERIOD_HEADS * periods
    return [
        {"Configuration": entry.marked} | dict(zip(heads, figures(entry, periods), strict=True))
        for entry in board.entries
    ]


def _pairs(board: Board) -> Rows:
    return [
        {
            "First": board.entries[pair.first].marked,
            "Second": board.entries[pair.second].marked,
            **dict(zip(PAIR_HEADS, pair_figures(pair), strict=True)),
        }
        for pair in board.pairs.values()
    ]
