"""`harness compare`."""

import sys
from typing import Annotated

import typer

from harness.cli import options as o
from harness.cli.output import NO_RESULTS, Format, emit, err, out

Filter = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Keep only results with this label or name. Repeatable."),
]


def compare(
    data: Filter = None,
    patcher: Filter = None,
    method: Filter = None,
    condition: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Compare under this condition, such as jpeg:quality=75."),
    ] = None,
    format: o.Formats = Format.table,
    all_pairs: Annotated[
        bool, typer.Option("--all-pairs", help="In CSV, JSON and LaTeX, also pair ranks below 50.")
    ] = False,
) -> None:
    """Say which methods really differ.

    The tests are paired, on the stored results that share their folds.
    """
    from harness.analysis import comparison
    from harness.commands.queries import selected
    from harness.report.latex import pairs_table
    from harness.report.terminal import comparison_tables

    if not (chosen := selected(data or [], patcher or [], method or [], condition)):
        err.print(NO_RESULTS)
        emit([], format)
        return
    rankings = comparison.paired_rankings(chosen)
    if format == Format.table:
        out.print(comparison_tables(rankings))
        return
    if not all_pairs and (left_out := comparison.unpaired_note(rankings, "--all-pairs")):
        err.print(left_out)
    if format == Format.latex:
        sys.stdout.write("\\bigskip\n".join(pairs_table(each, all_pairs) for each in rankings))
    else:
        emit(comparison.pair_rows(rankings, all_pairs), format)
