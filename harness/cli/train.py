"""`harness train` and `harness predict`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli import options as o
from harness.cli import output
from harness.cli.output import Format, emit, err
from harness.core.errors import InputError, bullets


def train(
    data: o.Data,
    method: o.Method,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="A new folder.", show_default=False)],
    patcher: o.Patcher = None,
    plugin: o.Plugins = None,
    seed: o.Seed = None,
    label_by: o.LabelBy = None,
    group_by: o.GroupBy = None,
    order: o.Order = "",
    channel: o.Channel = None,
    device: o.Device = "auto",
    memory: o.Memory = None,
    timeout: o.Timeout = None,
) -> None:
    """Fit one configuration on all the images, and save it for `harness predict`."""
    from harness.commands import train as training
    from harness.commands.resources import Resources
    from harness.planning.grid.request import Request
    from harness.workers.task import Fault

    request = Request(
        data=[data],
        patcher=[patcher] if patcher else [],
        method=[method],
        plugin=plugin or (),
        seed=seed,
        label_by=label_by,
        group_by=group_by,
        order=o.classes(order),
        channel=channel,
        device=device,
    )
    with err.status("Training"):
        card = training.train(request, Resources(1, memory, timeout), out)
    if isinstance(card, Fault):
        err.print(f"{card.details}The fit failed, and nothing was saved: {card.error}")
        raise typer.Exit(1)
    say = output.out.print
    simulated = " (simulated)" if card.simulated else ""
    say(f"Saved {card.method.label}, trained on all of {card.dataset}{simulated}")
    if card.validation:
        say(f"Its cross-validated error rate is {card.validation.error:.1%}.")
    else:
        say("It has no error rate: for one, `harness run` the same configuration and train again.")
    say(f"Next: harness predict {out} IMAGE_OR_FOLDER")


def predict(
    model: Annotated[Path, typer.Argument(help="A folder from `harness train`.")],
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images or folders.")],
    plugin: o.Plugins = None,
    device: o.Device = "auto",
    format: o.Formats = Format.table,
) -> None:
    """Label new images with a saved model."""
    from harness.commands.predict import Predictor

    predictor = Predictor(model, plugin or (), device)
    rows, refusals = predictor.predict(paths)
    emit(rows, format)
    if rows:
        (output.out if format == Format.table else err).print(f"\n{predictor.explanation()}")
    if refusals:
        raise InputError(f"The model cannot fairly judge:{bullets(refusals, 1000)}")
