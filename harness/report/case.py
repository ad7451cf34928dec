"""The case report: one HTML file that needs no network and runs no script."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from harness.analysis.casework.records import Attribution, Questioned, WeighedPair
from harness.analysis.casework.statements import about_matching, about_naming
from harness.core.errors import InputError
from harness.core.files import atomic, require_ours
from harness.core.text import counted
from harness.report.templates import page_templates
from harness.store.models import Card
from harness.store.validation import Ratios

MARKER = b"<title>Harness case report: "
MOST_PAIRS = 1000
BINS = 40


class ModelFacts(NamedTuple):
    folder: str
    digest: str
    card: Card
    score_meaning: str
    environment: dict[str, str]
    """Where it is applied now. The card says where it was trained."""


class Scale:
    """The validation scores under both hypotheses, as histograms on an axis from 0 to 100."""

    def __init__(self, ratios: Ratios, names: tuple[str, str], axis: tuple[str, str]) -> None:
        self.names, self.axis = names, axis
        self._scores = np.array([ratios.first, ratios.second])
        low, high = self._scores.min(), self._scores.max()
        room = (high - low) / 10 or 1
        self._range = low - room, high + room
        counts = np.array([np.histogram(each, BINS, self._range)[0] for each in self._scores])
        self.heights = (100 * counts / counts.max()).round().astype(int).tolist()

    def place(self, score: float) -> float:
        return round(float(np.interp(score, self._range, [0.5, 99.5])), 1)

    def shares_below(self, score: float) -> list[float]:
        return (self._scores < score).mean(axis=1).tolist()


def require_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"--report {path} is a folder. Name a file, such as {path / 'case.html'}.")
    require_ours(path, MARKER)


def write_attributions(answers: Sequence[Attribution], model: ModelFacts, path: Path) -> None:
    validation, scales = model.card.validation, {}
    for name, naming in ("usual", validation.naming), ("degraded", validation.degraded):
        if naming and naming.unknown_named:
            kinds = "comparisons with an image's own device", "comparisons with another device"
            scales[name] = Scale(naming.ratios, kinds, ("far from the device", "near it"))
        elif naming:
            kinds = "leads of an image's own class", "leads of another class"
            scales[name] = Scale(naming.ratios, kinds, ("behind its rival", "ahead of it"))
    tally = Counter(answer.verdict for answer in answers)
    _write(
        path,
        model,
        question=f"Which {'period' if model.card.ordered else 'device'} is each image from?",
        extent=counted(len(answers), "questioned item"),
        tally={word: tally[word] for word in ("named", "unknown", "inconclusive", "refused")},
        statements=about_naming(model.card),
        scales=scales,
        answers=answers,
    )


def write_matches(
    images: Sequence[Questioned], matches: Sequence[WeighedPair], model: ModelFacts, path: Path
) -> None:
    scales = {}
    if matching := model.card.validation.matching:
        kinds = "pairs from one device", "pairs from two devices"
        scales["usual"] = Scale(matching.ratios, kinds, ("less alike", "more alike"))
    ranked = sorted(matches, key=lambda m: np.inf if m.similarity is None else -m.similarity)
    ratios = [each.log10_lr for each in matches if each.log10_lr is not None]
    above = sum(ratio > 0 for ratio in ratios)
    _write(
        path,
        model,
        question="Did one device make both images?",
        extent=f"{counted(len(images), 'questioned item')}, {counted(len(matches), 'pair')}",
        tally={
            "ratio above 1": above,
            "ratio of 1 or less": len(ratios) - above,
            "no ratio": len(matches) - len(ratios),
        },
        statements=about_matching(model.card),
        scales=scales,
        images=images,
        pairs=ranked[:MOST_PAIRS],
        pairs_left_out=max(len(matches) - MOST_PAIRS, 0),
    )


def _write(path: Path, model: ModelFacts, **content: Any) -> None:
    require_writable(path)
    written = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC"
    template = page_templates().get_template("case.html.j2")
    page = template.render(model=model, written=written, **content)
    with atomic(path) as stream:
        stream.write(page.encode(errors="backslashreplace"))
