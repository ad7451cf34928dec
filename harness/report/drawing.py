"""What all figures share: one style, and one way to become SVG or PDF."""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from harness.analysis.ranking import RankedResult, Ranking

WIDTH = 7.2
"""Inches: the text width of a two-column paper."""
LINE = 0.17
LETTER = 0.062
"""The height of a line of text and the width of an average letter, in inches."""
MOST_LETTERS = 64
INK, MUTED = "#1c2430", "#667085"
FAMILIES = {"cnn": "#2563b8", "baseline": "#d9730d", "control": "#7b8494"}
FAMILY_NAMES = {"cnn": "CNN", "baseline": "baseline", "control": "control"}
# Okabe and Ito's colours, which colour-blind readers can tell apart.
SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
STYLE: dict[Any, Any] = {
    "font.size": 8,
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
    "text.color": INK,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.edgecolor": "#98a2b3",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e9ecf1",
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "harness",
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Plot:
    """A figure that is drawn only when it is wanted."""

    name: str
    title: str
    caption: str
    draw: Callable[[], Figure]

    def render(self, format: str, ranking: Ranking) -> bytes:
        """As `svg`, `pdf` or `png`. The data's name and marks are in it, to travel with it."""
        stream = io.BytesIO()
        with matplotlib.rc_context(STYLE), warnings.catch_warnings():
            if format != "pdf":
                # A browser has fonts for scripts that matplotlib lacks, and a PNG is a preview.
                warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = self.draw()
            marks = f" ({', '.join(ranking.marks)})" if ranking.marks else ""
            corner = (1 - 0.05 / WIDTH, 0.04 / figure.get_figheight())
            figure.text(*corner, shorten(ranking.name) + marks, ha="right", size=7, color=MUTED)
            undated = {"svg": "Date", "pdf": "CreationDate", "png": "Creation Time"}[format]
            figure.savefig(stream, format=format, metadata={undated: None})
        return stream.getvalue()


def shorten(text: str, most: int = MOST_LETTERS) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 + most // 2 - most :]}"


def label(entry: RankedResult, most: int = MOST_LETTERS) -> str:
    """The rank finds the full name in the ranking, where this one is cut short."""
    return f"#{entry.rank} {shorten(entry.name, most)}{status_mark([entry])}"


def status_mark(entries: Sequence[RankedResult]) -> str:
    """Such as " [incomplete]", unless all of these have every fold."""
    statuses = sorted({entry.result.status for entry in entries if not entry.result.complete})
    return f" [{', '.join(statuses)}]" if statuses else ""


def score_axis(ranking: Ranking) -> str:
    return f"{ranking.metric.title} (%)"


def canvas(height: float) -> Figure:
    return Figure(figsize=(WIDTH, height))


def panel(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """Axes at a place in inches from the top left. Automatic layout would draw everything twice."""
    across, down = figure.get_size_inches()
    return figure.add_axes(
        (left / across, 1 - (top + height) / down, width / across, height / down)
    )


def legend(figure: Figure, keys: Sequence[tuple[Artist, str]], columns: int) -> None:
    """Along the top of the figure."""
    handles, texts = zip(*keys, strict=True)
    figure.legend(handles, texts, loc="upper center", ncols=columns, borderaxespad=0.1)
