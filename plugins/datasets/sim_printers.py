"""Simulated scans of the same pages from several printers."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

import harness

from .fields import clouds, digitise, stream, white_noise
from .glyphs import CELL, LETTERS, glyph

_TRAITS, _PAGE, _SHEET, _IMAGE = range(4)
_ADVANCE, _LEADING = 23, 34
"""Pixels from one letter to the next, and from one line to the next."""


class Traits(NamedTuple):
    """What sets a printer apart, each as a rank between 0 and 1."""

    band_period: float
    band_depth: float
    screen_period: float
    screen_angle: float
    spread: float
    raggedness: float


class SimPrinters(harness.Dataset):
    """Simulated scans of text and pictures: printers as classes, pages as groups."""

    name = "sim-printers"
    simulated = True

    printers: int = Field(12, ge=2, le=1000)
    """How many classes."""
    pages: int = Field(10, ge=1, le=10_000)
    """How many pages, each printed by every printer."""
    height: int = Field(256, ge=128, le=8000)
    """Rows of a page."""
    width: int = Field(256, ge=128, le=8000)
    """Columns of a page."""
    crops: int = Field(0, ge=0, le=100_000)
    """Give this many ready-cut 51 px crops of the letter "e" a page. 0 gives whole pages."""
    banding: float = Field(1.0, ge=0)
    """Strength of the bands in toner density, whose period and depth are a printer's own."""
    halftone: float = Field(1.0, ge=0)
    """Strength of the dot screen, whose period and angle are a printer's own."""
    spread: float = Field(1.0, ge=0, le=2)
    """How far printers differ in toner spread, which thickens strokes and softens their edges."""
    edge_noise: float = Field(1.0, ge=0)
    """Strength of the raggedness of edges, of which each printer has its own amount."""
    seed: int = Field(0, ge=0)
    """Another seed gives other printers and other pages."""

    def records(self) -> list[harness.Record]:
        records = []
        for printer, page in product(range(self.printers), range(self.pages)):
            label, group = f"printer{printer + 1:02}", f"page{page + 1:02}"
            for image in range(self.crops or 1):
                records.append(harness.Record(f"{label}/{group}/{image + 1}.png", label, group))
        return records

    def patcher_defaults(self) -> Mapping[str, Any]:
        return {"size": 32, "cap": 8}

    def render(self, record: harness.Record) -> np.ndarray:
        label, group, file = record.name.removesuffix(".png").split("/")
        printer, page = int(label.removeprefix("printer")), int(group.removeprefix("page"))
        traits = _traits(self.seed, self.printers)[printer - 1]
        rng = stream(self.seed, _IMAGE, printer, page, int(file))
        if self.crops:
            strokes = np.roll(glyph("e"), tuple(rng.integers(-1, 2, 2)), axis=(0, 1))
            tone = np.zeros_like(strokes)
        else:
            strokes, tone = self._compose(stream(self.seed, _PAGE, page))

        # What varies from sheet to sheet is shared by a sheet's crops, as on a real page.
        sheet = stream(self.seed, _SHEET, printer, page)
        weight, paper, toner, grain = sheet.uniform(-1, 1, 4).tolist()
        spread = self.spread * (traits.spread - 0.5)
        ragged = self.edge_noise * 0.6 * traits.raggedness * clouds(rng, strokes.shape, 1.5)
        inside = 1.9 + 0.1 * weight + 0.8 * spread + ragged - strokes
        text = 0.5 + 0.5 * np.tanh(inside / (0.8 + 0.6 * spread))
        ink = np.maximum(0.88 * text, tone)
        ink *= 1 + self._modulation(traits, ink, rng)

        white, black = 232 + 6 * paper, 24 + 8 * toner
        noise = (2.5 + 0.7 * grain) * white_noise(rng, ink.shape)
        return digitise(white - (white - black) * ink.clip(0, 1) + noise)

    def _compose(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A page's content: the distance from the nearest stroke, and the picture's tone."""
        shape = (self.height, self.width)
        strokes, tone = np.full(shape, CELL, np.float32), np.zeros(shape, np.float32)
        lines = range(0, self.height - CELL + 1, _LEADING)
        covered = (len(lines) + 1) // 2
        first = int(rng.integers(len(lines) - covered + 1))
        for top in [*lines[:first], *lines[first + covered :]]:
            for left in range(int(rng.integers(8)), self.width - CELL + 1, _ADVANCE):
                if rng.random() > 0.1:
                    cell = strokes[top : top + CELL, left : left + CELL]
                    np.minimum(cell, glyph(LETTERS[rng.integers(len(LETTERS))]), out=cell)
        picture = tone[lines[first] + 7 : lines[first] + covered * _LEADING + 4, 6:-6]
        shades = clouds(rng, picture.shape, 60) + 0.3 * clouds(rng, picture.shape, 15)
        picture[:] = 0.5 + 0.2 * np.tanh(shades)
        return strokes, tone

    def _modulation(self, traits: Traits, ink: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Bands and dots. Their phases are random, since no sheet is fed exactly as another."""
        x = 2 * np.pi * np.arange(ink.shape[1], dtype=np.float32)
        y = 2 * np.pi * np.arange(ink.shape[0], dtype=np.float32)[:, None]
        band, along, across = rng.uniform(0, 2 * np.pi, 3).tolist()
        bands = np.sin(y / (5 * 3**traits.band_period) + band) * (0.02 + 0.09 * traits.band_depth)
        wave = complex(np.exp(0.5j * np.pi * traits.screen_angle)) / (3 * 2.5**traits.screen_period)
        dots = np.sin(x * wave.real + y * wave.imag + along)
        dots += np.sin(y * wave.real - x * wave.imag + across)
        return self.banding * bands + self.halftone * 0.3 * (1 - ink) * dots


@lru_cache(maxsize=8)
def _traits(seed: int, printers: int) -> list[Traits]:
    """Evenly spaced ranks in a random order for each trait, so that no two printers coincide."""
    rng = stream(seed, _TRAITS)
    ranks = [(rng.permutation(printers) + 0.5) / printers for _ in Traits._fields]
    return [Traits(*row) for row in np.transpose(ranks).tolist()]


@harness.hookimpl
def harness_datasets() -> list[type[harness.Dataset]]:
    return [SimPrinters]
