"""An audit as a DataFrame."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from harness.commands.api import FoldsFailed, results
from harness.commands.audit import run as auditing
from harness.commands.resources import Resources
from harness.core.console import PlainConsole
from harness.planning.grid.request import Request
from harness.planning.grid.schema import listed
from harness.planning.grid.spec import Spec

if TYPE_CHECKING:
    import pandas as pd


def audit(
    *,
    data: Spec,
    method: Spec,
    patcher: Spec | None = None,
    plugin: str | Path | Sequence[str | Path] = (),
    folds: int | None = None,
    repeats: int = 1,
    permutations: int = 0,
    seed: int | None = None,
    label_by: str | None = None,
    group_by: str | None = None,
    order: Sequence[str] = (),
    channel: str | None = None,
    device: str = "auto",
    jobs: int | None = None,
    memory: float | None = None,
    timeout: float | None = None,
    dry_run: bool = False,
    quiet: bool = False,
) -> "pd.DataFrame":
    """Do what `harness audit` does with the same options, and return a row a check.

    Raises `InputError` before any training when something is wrong with what was given, and
    `FoldsFailed` when a fit fails.
    """
    import pandas as pd

    request = Request(
        data=[data],
        patcher=[patcher] if patcher else [],
        method=[method],
        plugin=listed(plugin),
        folds=folds,
        repeats=repeats,
        seed=seed,
        label_by=label_by,
        group_by=group_by,
        order=order,
        channel=channel,
        device=device,
    )
    console = PlainConsole(stderr=True)
    console.quiet = quiet
    resources = Resources(jobs, memory, timeout)
    try:
        _, verdicts = auditing.audit(request, resources, permutations, console, dry_run=dry_run)
    except auditing.FitFailed as error:
        raise FoldsFailed([str(error)], results()) from None
    return pd.DataFrame([asdict(verdict) for verdict in verdicts])
