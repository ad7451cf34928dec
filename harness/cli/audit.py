"""`harness audit`."""

from dataclasses import asdict
from typing import Annotated

import typer

from harness.cli import options as o
from harness.cli.output import Format, emit, err, out
from harness.cli.verdicts import verdict_table


def audit(
    data: o.Data,
    method: o.Method,
    patcher: o.Patcher = None,
    plugin: o.Plugins = None,
    folds: o.Folds = None,
    repeats: Annotated[int, typer.Option(metavar="N", help="Repeats of the folds.")] = 1,
    permutations: Annotated[
        int,
        typer.Option(
            metavar="N", help="Also refit on this many shuffles of the labels: 19 or more."
        ),
    ] = 0,
    seed: o.Seed = None,
    label_by: o.LabelBy = None,
    group_by: o.GroupBy = None,
    order: o.Order = "",
    channel: o.Channel = None,
    device: o.Device = "auto",
    jobs: o.Jobs = None,
    memory: o.Memory = None,
    timeout: o.Timeout = None,
    dry_run: o.DryRun = False,
    format: o.Formats = Format.table,
) -> None:
    """Test whether a method reads the device or a shortcut.

    It ends with one verdict: passed, failed or inconclusive.
    """
    from harness.commands.audit import run as auditing
    from harness.commands.resources import Resources
    from harness.planning.grid.request import Request

    request = Request(
        data=[data],
        patcher=[patcher] if patcher else [],
        method=[method],
        plugin=plugin or (),
        folds=folds,
        repeats=repeats,
        seed=seed,
        label_by=label_by,
        group_by=group_by,
        order=o.classes(order),
        channel=channel,
        device=device,
    )
    try:
        resources = Resources(jobs, memory, timeout)
        setup, verdicts = auditing.audit(request, resources, permutations, err, dry_run=dry_run)
    except auditing.FitFailed as error:
        err.print(f"The audit stopped because a fit failed. {error}")
        raise typer.Exit(1) from None
    if verdicts:
        title = f"\nAudit of {setup.title}"
        if setup.simulated:
            title += " (simulated data)"
        (out if format == Format.table else err).print(title, style="bold")
        emit([asdict(verdict) for verdict in verdicts], format, verdict_table(verdicts))
