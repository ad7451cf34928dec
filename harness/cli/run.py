"""`harness run`."""

from typing import Annotated

import typer

from harness.cli import options as o
from harness.cli.output import err, out


def run(
    grid: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="A built-in grid, such as quick or full, or a YAML file."
        ),
    ] = None,
    data: o.Datasets = None,
    patcher: o.Patchers = None,
    method: o.Methods = None,
    plugin: o.Plugins = None,
    protocol: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="k-fold, hold-out, open-set or verification.",
            show_default="k-fold",
        ),
    ] = None,
    folds: o.Folds = None,
    repeats: o.Repeats = None,
    seed: o.Seed = None,
    label_by: o.LabelBy = None,
    group_by: o.GroupBy = None,
    order: o.Order = "",
    channel: o.Channel = None,
    device: o.Device = "auto",
    budget: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="End within this time, such as 30m or 2h. Configurations that are clearly "
            "behind are stopped early.",
        ),
    ] = None,
    test_data: Annotated[
        str | None,
        typer.Option(
            metavar="PATH", help="A folder or manifest to test on; --data is for training."
        ),
    ] = None,
    across: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN|REGEX",
            help="Train on each value of a manifest column, such as dpi, and test on each.",
        ),
    ] = None,
    degrade: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Also test on degraded images, as in blur or jpeg:quality=95,75. Repeatable.",
        ),
    ] = None,
    curve: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A learning curve over groups, patches or test-patches. Levels may follow, as "
            "in groups=5,10. Repeatable.",
        ),
    ] = None,
    jobs: o.Jobs = None,
    memory: o.Memory = None,
    timeout: o.Timeout = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the folds on a Dask scheduler.")
    ] = None,
    dry_run: o.DryRun = False,
) -> None:
    """Cross-validate a grid of patchers and methods.

    Every fold is stored and logged to MLflow, so the same command resumes an interrupted run.
    `harness list` shows what can be named.
    """
    from harness.commands import run as runner
    from harness.commands.publishing import REPORT
    from harness.commands.resources import Resources
    from harness.planning.grid.request import Request
    from harness.report.terminal import results_tables

    request = Request(
        grid=grid,
        data=data or (),
        patcher=patcher or (),
        method=method or (),
        plugin=plugin or (),
        protocol=protocol,
        folds=folds,
        repeats=repeats,
        seed=seed,
        label_by=label_by,
        group_by=group_by,
        order=o.classes(order),
        channel=channel,
        device=device,
        budget=budget,
        test_data=test_data,
        across=across,
        degrade=degrade or (),
        curve=curve or (),
    )
    resources = Resources(jobs, memory, timeout, cluster)
    outcome = runner.run(request, resources, out if dry_run else err, dry_run=dry_run)
    if outcome.results:
        out.print()
        out.print(results_tables(outcome.results))
        out.print(f"\nReport: {REPORT}")
        out.print("Next: `harness ui` to browse the runs, or `harness compare` for every test.")
    if outcome.problems:
        err.print(
            f"\n{len(outcome.problems)} failed. The first: {outcome.problems[0]}", style="red"
        )
        if any(result.failures for result in outcome.results):
            err.print("Tracebacks are in MLflow. The same command retries only what is missing.")
        raise typer.Exit(1)
