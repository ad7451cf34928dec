"""`train`, `predict` and `match` from Python."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from harness.commands.casework.match import match as match_images
from harness.commands.casework.model import SavedModel
from harness.commands.casework.predict import predict as predict_images
from harness.core.console import PlainConsole
from harness.planning.grid.request import Request
from harness.planning.grid.spec import Spec
from harness.store.validation import Rate

Place = str | PathLike[str]


def train(
    data: Spec,
    method: Spec,
    out: Place,
    *,
    patcher: Spec | None = None,
    plugin: Place | Sequence[Place] = (),
    folds: int | None = None,
    repeats: int = 1,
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
) -> pd.DataFrame:
    """Do what `harness train` does, and return a row for each rate that the model states."""
    from harness.commands.api import FoldsFailed, results
    from harness.commands.casework.train import TrainingFailed
    from harness.commands.casework.train import train as train_model
    from harness.commands.resources import Resources

    request = Request(
        data=[data],
        patcher=[patcher] if patcher else [],
        method=[method],
        plugin=_paths(plugin),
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
        card = train_model(request, resources, Path(out), console, dry_run=dry_run)
    except TrainingFailed as error:
        raise FoldsFailed([str(error)], results()) from None
    rows = [
        {"validation": kind, "rate": name, **dict(rate)}
        for kind, part in (card.validation if card else ())
        if isinstance(part, BaseModel)
        for name, rate in part
        if isinstance(rate, Rate)
    ]
    return pd.DataFrame(rows, columns=["validation", "rate", *Rate.model_fields])


def predict(
    model: Place,
    paths: Place | Sequence[Place],
    *,
    report: Place | None = None,
    plugin: Place | Sequence[Place] = (),
    device: str = "auto",
) -> pd.DataFrame:
    """Do what `harness predict` does, and return its rows. A refused file raises nothing."""
    saved = SavedModel(Path(model), _paths(plugin), device)
    answers = predict_images(saved, _paths(paths), Path(report) if report else None)
    return pd.DataFrame([answer.row(saved.card.ordered) for answer in answers])


def match(
    model: Place,
    paths: Place | Sequence[Place],
    *,
    report: Place | None = None,
    plugin: Place | Sequence[Place] = (),
    device: str = "auto",
) -> pd.DataFrame:
    """Do what `harness match` does, and return a row for each pair."""
    saved = SavedModel(Path(model), _paths(plugin), device)
    _, matches = match_images(saved, _paths(paths), Path(report) if report else None)
    return pd.DataFrame([each.row() for each in matches])


def _paths(given: Place | Sequence[Place]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | PathLike) else [Path(each) for each in given]
