"""`harness results`."""

import sys

from harness.cli import options as o
from harness.cli.output import NO_RESULTS, Format, emit, err, out


def results(format: o.Formats = Format.table) -> None:
    """Rank the current result of every configuration."""
    from harness.analysis.ranking import rankings
    from harness.analysis.summary import result_rows
    from harness.report.latex import ranking_table
    from harness.report.terminal import results_tables
    from harness.store.results import Store

    stored = Store().current()
    if not stored:
        err.print(NO_RESULTS)
    if format == Format.table:
        out.print(results_tables(stored))
    elif format == Format.latex:
        sys.stdout.write("\\bigskip\n".join(map(ranking_table, rankings(stored))))
    else:
        emit(result_rows(stored), format)
