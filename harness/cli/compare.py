"""`harness compare`."""

from typing import Annotated

import typer

from harness.cli.output import NO_RESULTS, Format, emit, err

Filter = Annotated[
    list[str] | None, typer.Option(help="Keep only results with this label or name. Repeatable.")
]


def compare(
    data: Filter = None,
    patcher: Filter = None,
    method: Filter = None,
    format: Annotated[Format, typer.Option(help="All but table list every pair.")] = Format.table,
) -> None:
    """Say which methods really differ, by paired tests on the same folds."""
    from harness.analysis.comparison import comparison, pair_rows, paired_boards, select
    from harness.store.results import Store

    store = Store()
    if not (stored := store.current()):
        err.print(NO_RESULTS)
        emit([], format)
        return
    boards = paired_boards(select(stored, data or [], patcher or [], method or []))
    table = comparison(boards, store.audits()) if format == Format.table else None
    emit([row for board in boards for row in pair_rows(board)], format, table)
