"""`harness bundle`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli import output


def bundle(
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="A .zip or .tar.gz to write.", show_default=False)
    ],
) -> None:
    """Pack the study for a colleague, without its images.

    The archive has the results, the grids, the plugins and a list of each dataset's images.
    """
    from rich.filesize import decimal

    from harness.commands.bundle import write

    with output.err.status("Checking the grids and reading the images"):
        write.bundle(out)
    output.out.print(
        f"Wrote {out} ({decimal(out.stat().st_size)}). Its README.md says how to go on elsewhere.",
        soft_wrap=True,
    )
