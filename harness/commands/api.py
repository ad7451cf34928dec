"""Runs and results as DataFrames."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from harness.analysis.summary import result_rows
from harness.core.errors import bullets
from harness.core.records import Result
from harness.planning.grid.request import Request
from harness.planning.grid.schema import listed
from harness.planning.grid.spec import Spec
from harness.store.results import Store

if TYPE_CHECKING:
    import pandas as pd


class FoldsFailed(Exception):
    """Some folds gave no score, or a plugin was broken. The rest are stored, and in `results`."""

    def __init__(self, problems: Sequence[str], results: "pd.DataFrame") -> None:
        super().__init__(f"Not every fold has a result:{bullets(problems)}")
        self.results = results


def run(
    grid: str | Path | None = None,
    *,
    data: Spec | Sequence[Spec] = (),
    patcher: Spec | Sequence[Spec] = (),
    method: Spec | Sequence[Spec] = (),
    plugin: str | Path | Sequence[str | Path] = (),
    protocol: str | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    seed: int | None = None,
    label_by: str | None = None,
    group_by: str | None = None,
    order: Sequence[str] = (),
    channel: str | None = None,
    device: str = "auto",
    budget: str | None = None,
    test_data: str | Path | None = None,
    across: str | None = None,
    degrade: str | Sequence[str] = (),
    curve: str | Sequence[str] = (),
    jobs: int | None = None,
    memory: float | None = None,
    timeout: float | None = None,
    cluster: str | None = None,
    dry_run: bool = False,
    quiet: bool = False,
) -> "pd.DataFrame":
    """Do what `harness run` does with the same options, and return a row a configuration.

    A dataset, patcher or method is text as on the command line, a mapping as in a grid file, or
    a component's class or instance. Raises `InputError` before any training when something is
    wrong with what was given, and `FoldsFailed` at the end when a fold has no result.
    """
    from harness.commands import run as runner
    from harness.commands.resources import Resources
    from harness.core.console import PlainConsole

    request = Request(
        grid=grid,
        data=listed(data),
        patcher=listed(patcher),
        method=listed(method),
        plugin=listed(plugin),
        protocol=protocol,
        folds=folds,
        repeats=repeats,
        seed=seed,
        label_by=label_by,
        group_by=group_by,
        order=order,
        channel=channel,
        device=device,
        budget=budget,
        test_data=None if test_data is None else str(test_data),
        across=across,
        degrade=listed(degrade),
        curve=listed(curve),
    )
    console = PlainConsole(stderr=True)
    console.quiet = quiet
    resources = Resources(jobs, memory, timeout, cluster)
    outcome = runner.run(request, resources, console, dry_run=dry_run)
    if outcome.problems:
        raise FoldsFailed(outcome.problems, _frame(outcome.results))
    return _frame(outcome.results)


def results() -> "pd.DataFrame":
    """The current result of every configuration that has been run in this folder, ranked."""
    return _frame(Store().current())


def _frame(found: Sequence[Result]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(result_rows(found))
