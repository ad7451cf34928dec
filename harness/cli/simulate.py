"""`harness simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli import options as o
from harness.cli import output


def simulate(
    name: Annotated[str, typer.Argument(help="A simulator, as NAME or NAME:key=value,...")],
    out: Annotated[Path, typer.Option(help="A new or empty folder.", show_default=False)],
    plugin: o.Plugins = None,
) -> None:
    """Write a simulator's images and their manifest to a folder."""
    from harness.core.errors import InputError
    from harness.data.simulate import write_simulation
    from harness.planning.grid.spec import component_specs, label_of
    from harness.registry.registry import Registry

    spec, *_ = component_specs(name, "dataset", Registry(plugin or ()))
    if not spec.named:
        raise InputError("Name one simulator; `harness list` shows them.")
    dataset = spec.build()
    count = write_simulation(dataset, label_of(dataset), out)
    output.out.print(f"Wrote {count:,} simulated images to {out}. Next: harness run --data {out}")
