"""`harness cache`."""

from typing import Annotated

import typer

from harness.cli.output import out


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete it. Results stay.")] = False,
) -> None:
    """Show the size of the cache, or clear it.

    It holds decoded pixels, patches and features, which are computed again when needed.
    """
    from rich.filesize import decimal

    from harness.store.results import Store

    found = Store().cache
    sizes = found.sizes()
    if clear:
        found.clear()
        out.print(f"Cleared {decimal(sum(sizes.values()))}. Results and MLflow runs are untouched.")
        return
    for kind, count in (sizes | {"total": sum(sizes.values())}).items():
        out.print(f"{kind:<9} {decimal(count):>10}")
    out.print(f"In {found.root}. `harness cache --clear` deletes it and keeps the results.")
