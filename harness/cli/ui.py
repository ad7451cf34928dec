"""`harness ui`."""

import signal
from contextlib import suppress
from typing import Annotated

import typer

from harness.cli.output import NO_RESULTS


def ui(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="If it is busy, the next free one is used.")
    ] = 5000,
) -> None:
    """Browse and compare the results in MLflow."""
    from harness.core.errors import InputError
    from harness.store.results import Store
    from harness.tracking.layout import metric_names
    from harness.tracking.mirror import Mirror
    from harness.tracking.server import HOST, free_port, serving
    from harness.tracking.settings import load_tracking
    from harness.tracking.view import ranking_view

    tracking, store = load_tracking(), Store()
    remote = tracking.tracking_uri.startswith(("http://", "https://"))
    if not (remote or tracking.is_database):
        raise InputError(
            f"{tracking.shown} has its own interface: open the experiment "
            f"'{tracking.experiment}' there."
        )
    with Mirror(store, tracking, recheck=True) as mirror:
        if behind := mirror.close():
            typer.echo(behind, err=True)
    if mirror.experiment_id is None:
        raise typer.Exit(1)
    if newest := max(store.current(), key=lambda result: result.setup.created, default=None):
        page = ranking_view(metric_names(newest)[0]).link(mirror.experiment_id)
    else:
        typer.echo(NO_RESULTS, err=True)
        page = f"#/experiments/{mirror.experiment_id}/runs"
    if remote:
        typer.echo(f"{tracking.shown.rstrip('/')}/{page}")
        return

    for name in {"SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        if signal.getsignal(signal.Signals[name]) != signal.SIG_IGN:
            signal.signal(signal.Signals[name], signal.default_int_handler)
    chosen = free_port(port)
    busy = f" (port {port} is not free)" if port not in (0, chosen) else ""
    typer.echo(f"Starting MLflow for {tracking.shown} on port {chosen}{busy}...", err=True)
    with suppress(KeyboardInterrupt), serving(tracking, chosen) as server:
        typer.echo(f"http://{HOST}:{chosen}/{page}")
        typer.echo("Ctrl-C stops it.", err=True)
        if status := server.wait():
            typer.echo(f"MLflow's server ended with status {status}.", err=True)
            raise typer.Exit(1)
