"""The ranked tables that end every run."""

from collections.abc import Iterable

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from harness.analysis.board import Board, Entry, boards
from harness.analysis.findings import Finding, cautions, ceiling_note
from harness.core.records import Result
from harness.core.text import visible

STYLES = {"plain": "", "warning": "yellow", "alarm": "bold red"}


def ranking(results: Iterable[Result]) -> RenderableType:
    """One table for each set of comparable results, with what to beware of under it."""
    parts: list[RenderableType] = []
    for board in boards(results):
        parts += [Text(), *heading(board), _table(board)]
        if note := ceiling_note(board):
            parts.append(Text(note, "dim"))
        parts += lines(cautions(board))
    return Group(*parts[1:])


def heading(board: Board) -> list[Text]:
    return [Text(board.title, "bold"), Text(board.facts)]


def lines(findings: Iterable[Finding]) -> list[Text]:
    return [Text(finding.text, STYLES[finding.tone]) for finding in findings]


def narrow_table(words: str, numbers: Iterable[str]) -> Table:
    """A table in which words wrap, and numbers are never cut."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    table.add_column("#", justify="right", no_wrap=True)
    table.add_column(Text(words), overflow="fold")
    for name in numbers:
        table.add_column(name, justify="right", no_wrap=True)
    return table


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def seconds(value: float | None) -> str:
    return "-" if value is None else f"{value:.{2 if value < 1 else 1 if value < 100 else 0}f}"


def figures(entry: Entry, periods: bool) -> list[str]:
    """Balanced accuracy, its interval, accuracy per image and per sample, and the fit's seconds."""
    row = entry.row
    low, high = percent(row["balanced_accuracy_low"]), percent(row["balanced_accuracy_high"])
    error = "-" if row["period_error"] is None else f"{row['period_error']:.2f}"
    return [
        percent(row["balanced_accuracy"]),
        f"{low}-{high}" if entry.result.folds else "-",
        percent(row["accuracy"]),
        percent(row["sample_accuracy"]),
        seconds(row["fit_seconds"]),
        *([error, percent(row["pair_order"])] if periods else []),
    ]


def shows_periods(board: Board) -> bool:
    """With two periods, the error and the pair order only restate the accuracies."""
    return board.first.catalogue.ordered and len(board.first.catalogue.classes) > 2


def _table(board: Board) -> Table:
    periods = shows_periods(board)
    numbers = ["bal.\nacc. %", "95%\ninterval", "per\nimage", "per\nsample", "fit\ns"]
    numbers += ["period\nerror", "pair\norder"] * periods
    # One column of words wraps far better at 80 characters than two.
    patchers = {entry.result.setup.patcher.label for entry in board.entries}
    one = f", on {visible(patchers.pop())}" if len(patchers) == 1 else " on patcher"
    table = narrow_table(f"method{one}", numbers)
    for entry in board.entries:
        name = Text(entry.name)
        name.highlight_regex(" on .*", "dim")
        if entry.control:
            name.append(" (control)", "cyan")
        if entry.row["protocol"] != board.protocol:
            name.append(f" ({entry.row['protocol']})")
        if entry.marks:
            name.append(f" [{', '.join(entry.marks)}]", "red")
        place = str(entry.place + 1) if entry.result.folds else "-"
        table.add_row(place, name, *figures(entry, periods))
    return table
