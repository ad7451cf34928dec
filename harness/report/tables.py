"""The report's tables, as data: the page draws them in HTML, and the export writes them out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from harness.analysis.findings import difference_text
from harness.analysis.ranking import RankedResult, Ranking
from harness.core.text import visible
from harness.evaluation.totals import summed_confusion, tally_counts
from harness.report import drawing
from harness.report.drawing import INK, LETTER, WIDTH

MOST_PAIRED = 20
BLUE, RED = "#2563b8", "#c2410c"


@dataclass(frozen=True)
class Cell:
    text: str = ""
    colour: str = BLUE
    strength: float = 0.0
    """From 0, white, to 1, the full colour."""
    hint: str = ""

    @property
    def fill(self) -> str:
        channels = (255 + self.strength * (value - 255) for value in bytes.fromhex(self.colour[1:]))
        return "#" + bytes(map(round, channels)).hex()

    @property
    def dark(self) -> bool:
        return self.strength > 0.7


@dataclass(frozen=True)
class Matrix:
    rows: list[str]
    columns: list[str]
    cells: list[list[Cell]]

    def draw(self, title: str, numbers: bool = True) -> Figure:
        left = 0.25 + LETTER * max(map(len, self.rows))
        side = min((WIDTH - left - 0.2) / len(self.columns), 0.5)
        width, height, letters = side * len(self.columns), side * len(self.rows), min(8, 26 * side)
        figure = drawing.canvas(height + 0.8)
        axes = drawing.panel(figure, (WIDTH - width + left - 0.2) / 2, 0.55, width, height)
        fills = [[list(bytes.fromhex(cell.fill[1:])) for cell in row] for row in self.cells]
        axes.pcolormesh(np.array(fills, np.uint8), edgecolors="white", linewidth=0.5)
        for x, column in enumerate(self.columns):
            axes.text(x + 0.5, -0.15, column, ha="center", size=letters)
        for y, row in enumerate(self.cells):
            axes.text(-0.15, y + 0.5, self.rows[y], ha="right", va="center", size=letters)
            for x, cell in enumerate(row):
                if numbers and cell.text:
                    ink = "white" if cell.dark else INK
                    axes.text(
                        x + 0.5, y + 0.5, cell.text, ha="center", va="center", size=letters, c=ink
                    )
        axes.invert_yaxis()
        axes.set_axis_off()
        figure.suptitle(title, size=8, y=1 - 0.05 / figure.get_figheight())
        return figure


def significance(ranking: Ranking) -> Matrix:
    """The row's lead over the column in points, coloured where it is significant."""
    shown = ranking.top(MOST_PAIRED)
    cells = [[_lead(ranking, a, b) for b in shown] for a in shown]
    return Matrix([drawing.label(e, 52) for e in shown], [f"#{e.rank}" for e in shown], cells)


def confusion_matrix(entry: RankedResult) -> Matrix:
    """Per cent of each true class's images, over all folds."""
    counts = summed_confusion(entry.result.folds, entry.result.catalogue)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    cells = [
        [
            Cell(
                text=_percent(share),
                colour=BLUE if true == given else RED,
                strength=share**0.75,
                hint=f"{counts[true, given]:,.10g} of {counts[true].sum():,.0f}",
            )
            if share
            else Cell()
            for given, share in enumerate(row)
        ]
        for true, row in enumerate(shares.tolist())
    ]
    classes = [drawing.shorten(visible(name), 28) for name in entry.result.catalogue.classes]
    if max(map(len, classes)) <= 5 and len(classes) <= 6:
        return Matrix(classes, classes, cells)
    letters = [column_letters(i) for i in range(len(classes))]
    return Matrix([f"{c} ({k})" for c, k in zip(classes, letters, strict=True)], letters, cells)


def tally_rows(entry: RankedResult) -> list[dict[str, Any]]:
    """How often each item of each tally occurred, commonest first."""
    folds = len(entry.result.folds)
    return [
        {"tally": name, "item": item, "folds": count, "share_of_folds": count / folds}
        for name, counts in tally_counts(entry.result.folds).items()
        for item, count in counts.most_common()
    ]


def _percent(share: float) -> str:
    """Never rounded to 0 or 100."""
    if share < 0.005:
        return "<1"
    return ">99" if 0.995 <= share < 1 else f"{100 * share:.0f}"


def column_letters(index: int) -> str:
    """A, B, ... Z, AA: numbers would be mistaken for classes that are named by number."""
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def _lead(ranking: Ranking, a: RankedResult, b: RankedResult) -> Cell:
    if a is b:
        return Cell()
    if (test := ranking.compare(a, b)) is None:
        return Cell("n/a", hint="Their folds differ, so they are not compared.")
    points = 100 * test.difference.mean
    text = f"{points:+z.0f}" if abs(points) >= 9.95 else f"{points:+z.1f}"
    hint = f"#{a.rank} minus #{b.rank}: {difference_text(test)}"
    if test.significant:
        return Cell(text, BLUE if points > 0 else RED, 0.85, hint)
    return Cell(text, drawing.MUTED, 0.1, hint)
