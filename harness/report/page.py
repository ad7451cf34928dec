"""The report as one HTML file that needs no network and runs no script."""

from base64 import b64encode
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from harness.analysis import findings, ranking
from harness.analysis.board import Board, boards
from harness.analysis.findings import Audits
from harness.core.files import atomic
from harness.core.records import Result
from harness.core.text import visible
from harness.report import methods, tables
from harness.report.boxplots import box_plots
from harness.report.charts import charts
from harness.report.drawing import FAMILY_NAMES, Plot
from harness.report.maps import maps

MOST_RANKED = 15
"""Lower ranks are folded away, but for the controls and what is unfinished."""
MOST_CELLS = 8000
"""Of all a board's confusion matrices together."""


def write_report(results: Sequence[Result], path: Path, audits: Audits | None = None) -> None:
    """Write the page. `audits` has the rows of each audited result, by its key."""
    templates = Environment(
        loader=PackageLoader("harness.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["visible"] = visible
    times = [fold.finished for result in results for fold in result.folds]
    page = templates.get_template("page.html.j2").render(
        sections=[_section(board, audits or {}) for board in boards(results)],
        configurations=len(results),
        folds=len(times),
        finished=f"{datetime.fromtimestamp(max(times), UTC):%Y-%m-%d %H:%M} UTC" if times else None,
        families=FAMILY_NAMES,
        figures=ranking.figures,
    )
    with atomic(path, durable=False) as stream:
        stream.write(page.encode(errors="backslashreplace"))


def plots(board: Board) -> list[Plot]:
    return [*box_plots(board), *charts(board), *maps(board)]


def _section(board: Board, audits: Audits) -> dict[str, Any]:
    confused = board.scored[: max(MOST_CELLS // len(board.first.catalogue.classes) ** 2, 1)]
    unfinished = [entry for entry in board.entries if entry.marks]
    return {
        "board": board,
        "headline": findings.headline(board),
        "findings": findings.conclusions(board, audits),
        "ceiling": findings.ceiling_note(board),
        "periods": ranking.shows_periods(board),
        "unfolded": {entry.place for entry in [*board.leaders(MOST_RANKED), *unfinished]},
        "audits": {e.place: rows for e in board.entries if (rows := audits.get(e.row["key"]))},
        "significance": tables.significance(board) if board.pairs else None,
        "plots": [(plot, b64encode(plot.render("svg", board)).decode()) for plot in plots(board)],
        "confusions": [(entry, tables.confusion_matrix(entry)) for entry in confused],
        "tallies": [(entry, rows) for entry in board.scored if (rows := tables.tally_rows(entry))],
        "failed": [entry for entry in board.entries if entry.result.failures],
        "methods": methods.paragraph(board),
        "environment": methods.environment(board),
        "configurations": methods.configuration_rows(board),
    }
