"""Patches centred on the glyphs of a scanned page."""

from pathlib import Path

import numpy as np
from pydantic import Field, FilePath

import harness

from .geometry import require
from .glyphs import MIN_HEIGHT, Page
from .spread import spread

PUNCTUATION = 0.6
"""A mark under this share of the page's median glyph height is a comma or a ragged dot."""
SIZE_RATIO = 1.3
"""How much taller, wider, shorter or narrower than the template a match may be."""


class Characters(harness.Patcher):
    """A one-slot sample for each glyph of dark text on light paper, centred and never resized."""

    name = "characters"

    size: int = Field(51, ge=MIN_HEIGHT)
    """The side of a patch in pixels. Larger glyphs are left out."""
    template: FilePath | None = None
    """An image of one glyph at the pages' resolution; only glyphs that match it are kept."""
    match: float = Field(0.8, gt=0, le=1)
    """The least correlation with the template."""
    cap: int = Field(200, ge=0)
    """The most glyphs a page, drawn by the seed from all over it; 0 keeps all."""

    def locate(self, image: np.ndarray, rng: np.random.Generator) -> harness.Layout:
        require(image, self.size, self.size, f"a glyph patch of size {self.size}")
        page = Page.of(image)
        boxes = page.marks()
        corners = boxes[:, :2] + (boxes[:, 2:] - self.size) // 2
        inside = (corners >= 0) & (corners + self.size <= image.shape)
        fits = np.flatnonzero((inside & (boxes[:, 2:] <= self.size)).all(axis=1))
        kept = [index for index in fits if page.is_glyph(boxes[index])]
        if not kept:
            raise harness.Inapplicable(
                f"no text was found: no dark glyph of {MIN_HEIGHT} to {self.size} px on light "
                "paper; raise size for larger glyphs, or use tiles"
            )
        corners, boxes = corners[kept], boxes[kept]
        if self.template is None:
            corners = corners[boxes[:, 2] >= PUNCTUATION * np.median(boxes[:, 2])]
        else:
            corners = corners[self._matches(self.template, page, boxes)]
        return harness.Layout(spread(corners, self.cap, rng)[:, None], self.size)

    def _matches(self, template: Path, page: Page, boxes: np.ndarray) -> list[int]:
        (height, width), wanted = _example(template)
        # Two pixels are added because a stroke's width varies that much between printers.
        ratios = (boxes[:, 2:] + 2) / (height + 2, width + 2)
        similar = np.flatnonzero((np.maximum(ratios, 1 / ratios) <= SIZE_RATIO).all(axis=1))
        matches = [int(i) for i in similar if page.shape(boxes[i]) @ wanted >= self.match]
        if not matches:
            raise harness.Inapplicable(
                f"none of its {len(boxes)} glyphs matches the {width}x{height} px glyph in "
                f"{template}; cut the template from a scan of the same resolution, or lower match"
            )
        return matches


def _example(template: Path) -> tuple[np.ndarray, np.ndarray]:
    """The size and shape of the mark nearest the template's centre; its neighbours may show."""
    page = Page.of(harness.read_image(template))
    boxes = page.marks()
    if not len(boxes):
        raise harness.InputError(
            f"{template}: the template shows no dark glyph of {MIN_HEIGHT} px or more on light "
            "paper; cut one letter from a page, with a little paper around it"
        )
    off_centre = 2 * boxes[:, :2] + boxes[:, 2:] - page.pixels.shape
    box = boxes[np.square(off_centre).sum(axis=1).argmin()]
    return box[2:], page.shape(box)


@harness.hookimpl
def harness_patchers() -> list[type[harness.Patcher]]:
    return [Characters]
