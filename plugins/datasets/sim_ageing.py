"""A simulated line scanner that ages."""

from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from itertools import product
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from PIL import Image
from pydantic import Field, model_validator

import harness

from .fields import clouds, digitise, stream, white_noise
from .hand import draw_hand

_PERSON, _SCAN, _DEFECTS, _PATTERN, _STRIPES = range(5)
_BAND = 64
"""Rows rendered at a time: a large scan never exists in floating point."""
_PATTERN_SHAPE = (9 * _BAND, 509)
_DEFECT_SPACING = 4
"""Columns between defects, so that none lies in the median window of another."""


class Defect(NamedTuple):
    """One planted defect."""

    kind: Literal["column", "pixel"]
    row: int
    """-1 for a column."""
    column: int
    onset: int
    """The first period that shows it, counted from 0."""
    offset: float
    """What it adds, on the scale 0 to 255."""


class SimAgeing(harness.Dataset):
    """Simulated scans of hands by one ageing line scanner: periods as classes, people as groups."""

    name = "sim-ageing"
    simulated = True

    people: int = Field(15, ge=1, le=10_000)
    """How many people, each scanned in every period."""
    scans: int = Field(2, ge=1, le=1000)
    """Scans of one person in one period."""
    periods: int = Field(2, ge=2, le=100)
    """How many classes, a year apart."""
    height: int = Field(560, ge=32, le=30_000)
    """Rows of a scan."""
    width: int = Field(420, ge=32, le=30_000)
    """Columns of a scan."""
    defects: int = Field(8, ge=0)
    """New defects in each period after the first: hot pixels and bright columns in turn."""
    pattern: float = Field(1.5, ge=0)
    """Grey levels (standard deviation) of a position-bound pattern that each period redraws."""
    stripes: float = Field(1.0, ge=0)
    """Typical amplitude in the last period, in grey levels, of stripes across the scan."""
    bias: float = Field(0.0, ge=0)
    """How much more light the last period's scenes get than the first's: 1 is twice as much."""
    noise: float = Field(2.0, ge=0)
    """Typical grey levels (standard deviation) of random noise, alike in all periods."""
    bits: int = Field(8, ge=8, le=16)
    """Bits a pixel. More than 8 are stored in 16."""
    seed: int = Field(0, ge=0)
    """Another seed gives another scanner and other people."""

    @model_validator(mode="after")
    def _defects_fit(self) -> Self:
        most = len(self._defect_columns()) // (self.periods - 1)
        if self.defects > most:
            raise ValueError(
                f"defects={self.defects} do not fit: {self.width} columns hold {most} a period; "
                "lower defects or raise width"
            )
        return self

    def records(self) -> list[harness.Record]:
        records = []
        for period, person, scan in product(*map(range, (self.periods, self.people, self.scans))):
            year, group = 2001 + period, f"person{person + 1:02}"
            name = f"{year}/{group}/{scan + 1}.png"
            records.append(harness.Record(name, str(year), group, datetime(year, 1, 1)))
        return records

    def patcher_defaults(self) -> Mapping[str, Any]:
        fits_the_papers_patches = min(self.height, self.width) >= 10 * 128
        return {} if fits_the_papers_patches else {"size": 40, "cap": 8}

    def planted(self) -> list[Defect]:
        """The true defects, in order of onset."""
        rng = stream(self.seed, _DEFECTS)
        columns = iter(rng.permutation(self._defect_columns()).tolist())
        found = []
        for onset, index in product(range(1, self.periods), range(self.defects)):
            row, strength = int(rng.integers(2, self.height - 2)), rng.uniform(1, 1.5)
            if index % 2:
                found.append(Defect("column", -1, next(columns), onset, 3 * strength))
            else:
                found.append(Defect("pixel", row, next(columns), onset, 40 * strength))
        return found

    def render(self, record: harness.Record) -> np.ndarray:
        year, group, file = record.name.removesuffix(".png").split("/")
        period, person = int(year) - 2001, int(group.removeprefix("person"))
        age = period / (self.periods - 1)
        rng = stream(self.seed, _SCAN, period, person, int(file))
        hand = draw_hand(stream(self.seed, _PERSON, person), rng)
        # More light saturates softly, so that no bias clips the traces away.
        scene = Image.fromarray(255 - 255 * (1 - hand / 255) ** (1 + self.bias * age))
        noise = self.noise * rng.uniform(0.75, 1.25)
        stripes = self._stripes(age, stream(self.seed, _STRIPES, period, person, int(file)))
        defects = [defect for defect in self.planted() if defect.onset <= period]
        pattern = self.pattern * _pattern(self.seed, period)
        pattern = pattern.take(np.arange(self.width), axis=1, mode="wrap")

        bands, zoom = [], scene.height / self.height
        for top in range(0, self.height, _BAND):
            rows = min(_BAND, self.height - top)
            box = (0, top * zoom, scene.width, min((top + rows) * zoom, scene.height))
            grey = noise * white_noise(rng, (rows, self.width))
            grey += np.asarray(scene.resize((self.width, rows), Image.Resampling.BILINEAR, box))
            grey += pattern[top % len(pattern) :][:rows]
            grey += stripes[top : top + rows, None]
            for defect in defects:
                if defect.kind == "column":
                    grey[:, defect.column] += defect.offset
                elif top <= defect.row < top + rows:
                    grey[defect.row - top, defect.column] += defect.offset
            bands.append(digitise(grey, self.bits))
        return np.concatenate(bands)

    def _defect_columns(self) -> range:
        return range(_DEFECT_SPACING, self.width - _DEFECT_SPACING, _DEFECT_SPACING)

    def _stripes(self, age: float, rng: np.random.Generator) -> np.ndarray:
        """An offset a row. Phase and strength vary by scan, so periods overlap."""
        amplitude = self.stripes * (1 + 2 * age) / 3 * rng.lognormal(0, 0.35)
        phase = 2 * np.pi * (np.arange(self.height) / 6.3 + rng.random())
        return (amplitude * np.sin(phase)).astype(np.float32)


@lru_cache(maxsize=8)
def _pattern(seed: int, period: int) -> np.ndarray:
    """Unit variance in every period, so that only its place gives the period away."""
    rng = stream(seed, _PATTERN, period)
    field = clouds(rng, _PATTERN_SHAPE, 4) + 0.3 * white_noise(rng, _PATTERN_SHAPE)
    return (field - field.mean()) / field.std()


@harness.hookimpl
def harness_datasets() -> list[type[harness.Dataset]]:
    return [SimAgeing]
