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
    from harness.evaluation.metrics import metrics_of
    from harness.store.results import Store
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
    newest_first = sorted(store.current(), key=lambda result: -result.setup.created)
    metrics = [metrics_of(result)[0] for result in newest_first]
    pages = {metric.title: ranking_view(metric).link(mirror.experiment_id) for metric in metrics}
    if not pages:
        typer.echo(NO_RESULTS, err=True)

    def print_links(address: str) -> None:
        page = next(iter(pages.values()), f"#/experiments/{mirror.experiment_id}/runs")
        typer.echo(f"{address}/{page}")
        for title, page in list(pages.items())[1:]:
            typer.echo(f"Ranked by {title}: {address}/{page}", err=True)

    if remote:
        print_links(tracking.shown.rstrip("/"))
        return

    for name in {"SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        if signal.getsignal(signal.Signals[name]) != signal.SIG_IGN:
            signal.signal(signal.Signals[name], signal.default_int_handler)
    chosen = free_port(port)
    busy = f" (port {port} is not free)" if port not in (0, chosen) else ""
    typer.echo(f"Starting MLflow for {tracking.shown} on port {chosen}{busy}...", err=True)
    with suppress(KeyboardInterrupt), serving(tracking, chosen) as server:
        print_links(f"http://{HOST}:{chosen}")
        typer.echo("Ctrl-C stops it.", err=True)
        if status := server.wait():
            typer.echo(f"MLflow's server ended with status {status}.", err=True)
            raise typer.Exit(1)
