"""`harness results`."""

from typing import Annotated

import typer

from harness.cli.output import NO_RESULTS, Format, emit, err


def results(
    format: Annotated[Format, typer.Option(help="How to print them.")] = Format.table,
) -> None:
    """Rank the current result of every configuration."""
    from harness.analysis.ranking import ranking
    from harness.analysis.summary import ranked, summarise
    from harness.store.results import Store

    stored = Store().current()
    if not stored:
        err.print(NO_RESULTS)
    table = ranking(stored) if stored and format == Format.table else None
    emit([summarise(result) for result in ranked(stored)], format, table)
