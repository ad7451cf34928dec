"""Whether a PDF page is a scan, and which embedded images make it up."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import pikepdf
from pikepdf import Matrix, Rectangle

from harness.data.header import Unreadable

MAX_INSTRUCTIONS = 500_000
MAX_FORM_DEPTH = 16
TEXT = {"Tj", "TJ", "'", '"'}
FILLS = {"f", "F", "f*"}
DRAWINGS = {"S", "s", "B", "B*", "b", "b*", "sh"}
INVISIBLE_TEXT = (3, 7)
"""Text rendering modes."""
WHITE = {"g": [1], "rg": [1, 1, 1], "k": [0, 0, 0, 0], "sc": None, "scn": None, "cs": None}
"""The operators that set the fill colour, and their operands for white."""
REMEDY = "remove the page, or scan it again as a plain PDF or a TIFF"


@dataclass(frozen=True)
class Placed:
    image: pikepdf.Stream
    matrix: Matrix
    """From the image's unit square to the page."""


@dataclass(frozen=True)
class _GraphicsState:
    matrix: Matrix = field(default_factory=Matrix)
    text_mode: int = 0
    white_fill: bool = False
    transparent_fill: bool = False


def scanned_strips(page: pikepdf.Page) -> list[Placed]:
    """The page's one image, or its strips from top to bottom."""
    images, marks_below, marks_above = _painted(page)
    if not images:
        raise Unreadable(f"it is born-digital or blank, and holds no scanned image; {REMEDY}")
    strips = sorted(images, key=lambda placed: -_within(placed, images[0]).f)
    masked = any("/SMask" in placed.image or "/Mask" in placed.image for placed in images)
    if masked or not all(_continues(*pair) for pair in pairwise(strips)):
        raise Unreadable(
            "it is layered: several images or masks make up the page, so none holds the "
            "scanner's pixels; scan it again without compact or high-compression PDF (MRC)"
        )
    if marks_above or (marks_below and not _hides_page(strips, page)):
        raise Unreadable(
            f"it is born-digital or layered, with text or drawings besides its image; {REMEDY}"
        )
    return strips


def _painted(page: pikepdf.Page) -> tuple[list[Placed], bool, bool]:
    """The images, and whether anything else is painted before and after the first."""
    images: list[Placed] = []
    state, saved = _GraphicsState(), []
    marks_below = marks_above = False
    instructions = _instructions(page.obj, page.obj.get("/Resources", {}), 0)
    for count, (operator, operands, resources) in enumerate(instructions):
        if count > MAX_INSTRUCTIONS:
            raise _too_intricate()
        if operator == "q":
            saved.append(state)
        elif operator == "Q" and saved:
            state = saved.pop()
        elif operator == "Do":
            images.append(Placed(operands[0], state.matrix))
        elif operator == "INLINE IMAGE":
            raise Unreadable(f"it has an inline image, which cannot be read; {REMEDY}")
        elif _leaves_mark(operator, state, on_blank_paper=not images):
            marks_below, marks_above = marks_below or not images, bool(images)
        else:
            state = _changed(state, operator, operands, resources)
    return images, marks_below, marks_above


def _instructions(content: Any, resources: Any, depth: int) -> Iterator[tuple[str, Any, Any]]:
    """Operator, operands and resources, with forms expanded. `Do` has the image as operand."""
    if depth > MAX_FORM_DEPTH:
        raise _too_intricate()
    for instruction in pikepdf.parse_content_stream(content):
        operator = str(instruction.operator)
        if operator != "Do":
            yield operator, instruction.operands, resources
            continue
        drawn = resources.get("/XObject", {}).get(str(instruction.operands[0]))
        if not isinstance(drawn, pikepdf.Stream):
            raise Unreadable("its image is missing from the file; copy it again from its source")
        if drawn.get("/Subtype") == "/Image":
            yield "Do", [drawn], resources
        else:
            yield "q", [], resources
            yield "cm", drawn.get("/Matrix", Matrix().shorthand), resources
            yield from _instructions(drawn, drawn.get("/Resources", resources), depth + 1)
            yield "Q", [], resources


def _changed(state: _GraphicsState, operator: str, operands: Any, resources: Any) -> _GraphicsState:
    if operator == "cm":
        return replace(state, matrix=Matrix(*map(float, operands)) @ state.matrix)
    if operator == "Tr":
        return replace(state, text_mode=int(operands[0]))
    if operator in WHITE:
        return replace(state, white_fill=list(operands) == WHITE[operator])
    if operator == "gs":
        settings = resources.get("/ExtGState", {}).get(str(operands[0]), {})
        if "/ca" in settings:
            return replace(state, transparent_fill=settings["/ca"] == 0)
    return state


def _leaves_mark(operator: str, state: _GraphicsState, on_blank_paper: bool) -> bool:
    """Recognised text (OCR) and a white background leave none."""
    visible_fill = not (state.transparent_fill or (state.white_fill and on_blank_paper))
    if operator in TEXT:
        return visible_fill if state.text_mode == 0 else state.text_mode not in INVISIBLE_TEXT
    return visible_fill if operator in FILLS else operator in DRAWINGS


def _within(placed: Placed, other: Placed) -> Matrix:
    """Where an image lies, in the other's unit square."""
    if other.matrix.a * other.matrix.d == other.matrix.b * other.matrix.c:
        raise Unreadable(f"its image is drawn with no area; {REMEDY}")
    return placed.matrix @ other.matrix.inverse()


def _continues(upper: Placed, lower: Placed) -> bool:
    """Whether the rows of `lower` follow those of `upper` on one grid, to within a pixel."""
    width, height = int(upper.image.Width), int(upper.image.Height)
    bottom = -int(lower.image.Height) / height
    expected = {(0, 1): (0, 0), (1, 1): (1, 0), (0, 0): (0, bottom)}
    matrix = _within(lower, upper)
    for corner, (x, y) in expected.items():
        found_x, found_y = matrix.transform(corner)
        if abs(found_x - x) * width > 1 or abs(found_y - y) * height > 1:
            return False
    return int(lower.image.Width) == width


def _hides_page(strips: list[Placed], page: pikepdf.Page) -> bool:
    """Some OCR programs paint their text in black, and the scan over it."""
    if any(placed.image.get("/ImageMask") for placed in strips):
        return False
    paper, covered = Rectangle(page.cropbox), 0.0
    for placed in strips:
        box = placed.matrix.transform(Rectangle(0, 0, 1, 1))
        width = min(box.urx, paper.urx) - max(box.llx, paper.llx)
        height = min(box.ury, paper.ury) - max(box.lly, paper.lly)
        covered += max(width, 0) * max(height, 0)
    return covered >= 0.98 * paper.width * paper.height


def _too_intricate() -> Unreadable:
    return Unreadable(f"it is born-digital, with far more drawing than a scan has; {REMEDY}")
