"""`predict`: a verdict for each questioned image."""

from collections.abc import Sequence
from pathlib import Path

from harness.analysis.casework.attribution import attribute
from harness.analysis.casework.dating import time_order
from harness.analysis.casework.records import Attribution
from harness.commands.casework.model import SavedModel
from harness.commands.casework.reading import questioned_files, read_questioned
from harness.report.case import require_writable, write_attributions


def predict(
    model: SavedModel, paths: Sequence[Path], report: Path | None = None
) -> list[Attribution]:
    """In the order given; with ordered classes, the earliest first and the unscored last."""
    if report:
        require_writable(report)
    images = read_questioned(
        questioned_files(paths), model, thumbnails=bool(report), for_pairs=False
    )
    answers = [attribute(image, model.card, model.space) for image, _ in images]
    if model.card.ordered:
        last = len(model.card.classes), 0.0
        answers.sort(key=lambda a: last if a.image.scores is None else time_order(a.image.scores))
    if report:
        write_attributions(answers, model.description(), report)
    return answers
