"""`harness report`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli import output
from harness.core.errors import InputError


def report(
    out: Annotated[Path, typer.Option(dir_okay=False, help="The HTML file to write.")] = Path(
        "harness-report.html"
    ),
    export: Annotated[
        Path | None,
        typer.Option(
            file_okay=False, help="Also write figures (PDF) and tables (LaTeX, CSV) here."
        ),
    ] = None,
) -> None:
    """Write the conclusions, tables and figures as one HTML file."""
    from harness.report.files import export_files
    from harness.report.page import write_report
    from harness.store.results import Store
    from harness.tracking.mirror import replace_report

    store = Store()
    if not (stored := store.current()):
        raise InputError(output.NO_RESULTS)
    try:
        write_report(stored, out, store)
        output.out.print(f"Wrote {out.absolute()}", soft_wrap=True)
        if export:
            written = export_files(stored, export, store.home / "exported")
            output.out.print(f"Wrote {len(written)} files in {export.absolute()}", soft_wrap=True)
    except OSError as error:
        raise InputError(
            f"Cannot write the report ({error}). Give --out or --export another place."
        ) from error
    if behind := replace_report(store, out, [result.setup.key for result in stored]):
        output.err.print(behind, style="yellow")
