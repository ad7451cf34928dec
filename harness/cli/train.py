"""`harness train`, `harness predict` and `harness match`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.text import Text

from harness.analysis.export import Rows, cell
from harness.cli import options as o
from harness.cli import output
from harness.cli.output import Format, emit, err
from harness.core.errors import InputError, bullets

if TYPE_CHECKING:
    from harness.analysis.casework.records import Questioned
    from harness.analysis.casework.statements import Statement

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A folder from `harness train`.")]
Paths = Annotated[list[Path], typer.Argument(metavar="PATH", help="Images or folders.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML case report.")]
FIGURES = ("earliest", "latest", "log10_lr", "nearest", "score")
"""Printed under an answer. The other formats have every column."""


def train(
    data: o.Data,
    method: o.Method,
    out: Annotated[
        Path, typer.Option(metavar="MODEL", help="A new or empty folder.", show_default=False)
    ],
    patcher: o.Patcher = None,
    plugin: o.Plugins = None,
    folds: o.Folds = None,
    repeats: Annotated[
        int, typer.Option(metavar="N", min=0, help="Repeats of the validation's folds; 0 skips it.")
    ] = 1,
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
) -> None:
    """Fit a model for casework, and measure its error rates.

    One configuration is fitted on all the images, and saved for `predict` and `match`.
    """
    from harness.analysis.casework.statements import about_naming
    from harness.commands.casework import train as training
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
    resources, console = Resources(jobs, memory, timeout), output.out
    try:
        card = training.train(request, resources, out, console, dry_run=dry_run)
    except training.TrainingFailed as error:
        err.print(f"{error}\nNothing was saved.")
        raise typer.Exit(1) from None
    if card:
        console.print(f"\nSaved {card.method.label}, trained on all of {card.dataset}.")
        _state(about_naming(card), console)
        if card.validation.naming and not card.validation.matching:
            console.print(f"For `harness match`: {card.validation.why_no_matching}")
        console.print(f"\nNext: harness predict {out} IMAGE_OR_FOLDER --report case.html")


def predict(
    model: Model,
    paths: Paths,
    report: Report = None,
    plugin: o.Plugins = None,
    device: o.Device = "auto",
    format: o.Formats = Format.table,
) -> None:
    """Name the known device or period that each image is from.

    Each file's verdict is named, unknown (from none of them), inconclusive or refused.
    """
    from harness.analysis.casework.statements import Statement, about_naming
    from harness.commands.casework.model import SavedModel
    from harness.commands.casework.predict import predict as predict_images

    saved = SavedModel(model, plugin or (), device)
    answers = predict_images(saved, paths, report)
    rows = [answer.row(saved.card.ordered) for answer in answers]
    emit(rows, format, _paragraphs(rows))
    notes = [Statement(f"The score is {saved.method.score_meaning}.")]
    if saved.card.ordered:
        notes.append(Statement("Images are in estimated chronological order, earliest first."))
    _close([*about_naming(saved.card), *notes], [a.image for a in answers], format, report)


def match(
    model: Model,
    paths: Paths,
    report: Report = None,
    plugin: o.Plugins = None,
    device: o.Device = "auto",
    format: o.Formats = Format.table,
) -> None:
    """Weigh, for every pair of images, whether one device made both."""
    from harness.analysis.casework.statements import about_matching
    from harness.commands.casework.match import match as match_images
    from harness.commands.casework.model import SavedModel

    saved = SavedModel(model, plugin or (), device)
    images, matches = match_images(saved, paths, report)
    rows = [each.row() for each in matches]
    emit(rows, format, _paragraphs(rows))
    _close(about_matching(saved.card), images, format, report)


def _paragraphs(rows: Rows) -> Text:
    """A paragraph for each image or pair, since a reason is too long for a table's cell."""
    text = Text()
    for row in rows:
        if text:
            text.append("\n\n")
        files = [cell(row[key]) for key in ("path", "first", "second") if key in row]
        text.append(" and ".join(files) + "\n", "bold")
        if verdict := " ".join(cell(row[key]) for key in ("verdict", "label") if row.get(key)):
            text.append(f"{verdict}. ", "cyan")
        text.append(cell(row["reason"]))
        if figures := [f"{key} {cell(row[key])}" for key in FIGURES if row.get(key) is not None]:
            text.append("\n" + ", ".join(figures), "dim")
    return text


def _close(
    statements: Sequence["Statement"],
    images: Sequence["Questioned"],
    format: Format,
    report: Path | None,
) -> None:
    console = output.out if format == Format.table else err
    console.print()
    _state(statements, console)
    if report:
        console.print(f"The case report is {report}.")
    if refused := [f"{i.path}: {i.refusal}" for i in images if i.refusal and i.expected_image]:
        raise InputError(f"The model cannot judge:{bullets(refused, 1000)}")


def _state(statements: Sequence["Statement"], console: Console) -> None:
    for statement in statements:
        console.print(statement.text, style="yellow" if statement.warning else None)
