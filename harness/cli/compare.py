"""`harness compare`."""

from typing import Annotated

import typer

from harness.cli import options as o
from harness.cli.output import NO_RESULTS, Format, emit, err, out

Filter = Annotated[
    list[str] | None, typer.Option(help="Keep only results with this label or name. Repeatable.")
]


def compare(
    data: Filter = None,
    patcher: Filter = None,
    method: Filter = None,
    format: o.Formats = Format.table,
    all_pairs: Annotated[
        bool, typer.Option("--all-pairs", help="In CSV, JSON and LaTeX, also pair ranks below 50.")
    ] = False,
) -> None:
    """Say which methods really differ, by paired tests on the same folds."""
    from harness.analysis import comparison
    from harness.report.terminal import comparison_tables
    from harness.store.results import Store

    store = Store()
    if not (stored := store.current()):
        err.print(NO_RESULTS)
        emit([], format)
        return
    chosen = comparison.select(stored, data or [], patcher or [], method or [])
    rankings = comparison.paired_rankings(chosen)
    if format == Format.table:
        out.print(comparison_tables(rankings))
        return
    most = len(chosen) if all_pairs else comparison.MOST_PAIRED
    if any(len(ranking.scored) > most for ranking in rankings):
        err.print(f"Ranks below {most} are paired with the best alone; --all-pairs lists the rest.")
    pairs = [each for ranking in rankings for each in comparison.comparisons(ranking, most)]
    emit([comparison.comparison_row(each) for each in pairs], format)
