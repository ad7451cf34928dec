"""What the two defect methods share: parameters, the search, and the logged map."""

from abc import abstractmethod
from typing import Any, Literal

import numpy as np
from pydantic import Field

import harness

from .onsets import Likelihood, date_defects
from .readings import Readings, read
from .search import NONE, find_columns, find_pixels

SMALLEST = 9


class DefectMethod(harness.Method):
    """Finds and dates defects. A subclass says how they are modelled and how an image is scored.

    Its readings are signed so that an active defect has a positive residual.
    """

    sensor: Literal["both", "area", "line"] = "both"
    """`area` seeks single pixels, `line` whole columns, and `both` the two kinds."""
    false_alarms: float = Field(0.05, ge=1e-12, le=1000)
    """About how many defects of each kind noise alone may yield. More finds fainter ones."""
    candidates: int = Field(2000, ge=1, le=20_000)
    """The most defects of each kind to keep, strongest first."""

    @abstractmethod
    def likelihood(self, readings: Readings) -> Likelihood:
        """The measure by which an onset is chosen."""

    @abstractmethod
    def learn(self, readings: Readings, active: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        """Fit defects that differ between classes; `active` is a mask of (classes, defects)."""

    @abstractmethod
    def class_scores(self, fitted: dict[str, Any], readings: Readings) -> np.ndarray:
        """Scores of shape (images, classes)."""

    def reads(self) -> harness.Reads:
        return "images"

    def cost(self, workload: harness.Workload) -> harness.Cost:
        if min(workload.height, workload.width) < SMALLEST:
            raise harness.Inapplicable(
                f"{self.name} needs images of at least {SMALLEST}x{SMALLEST} pixels, and these are "
                f"{workload.width}x{workload.height}; use a texture method for small crops"
            )
        images, pixels = workload.train_samples + workload.test_samples, workload.sample_pixels
        screened = 0 if self.sensor == "line" else pixels
        profiles = images * workload.width * 12
        per_image = 5e-4 + workload.classes * 5e-5
        shortlist = min(4 * self.candidates, pixels)
        return harness.Cost(
            seconds=0.02
            + images * (per_image + screened * 1e-9)
            + workload.classes * screened * 3e-9,
            memory=pixels * 6 + screened * 18 + 3 * profiles + images * shortlist * 48,
            once_seconds=images * (pixels * 1.5e-9 + 5e-4),
            disk=profiles,
        )

    def fit(self, train: harness.Training, context: harness.Context) -> dict[str, Any]:
        limits = self.false_alarms, self.candidates
        lines = NONE if self.sensor == "area" else find_columns(train, *limits)
        pixels = NONE if self.sensor == "line" else find_pixels(train, *limits, lines)
        places = np.concatenate([lines, pixels], axis=1)
        readings = _signed(train.samples, places)
        excess = readings.excess()
        active, order = date_defects(train, excess, self.likelihood(readings))
        # A defect of every class says nothing about the class, and would only add noise.
        dated = active.sum(axis=0) < train.classes
        onsets = np.where(dated, order[active[order].argmax(axis=0)], 0)
        rows, columns, signs = places
        context.log.table(
            "defects", row=rows, column=columns, onset=onsets, sign=signs, dated=dated
        )
        context.log.note(defects=len(rows), dated_defects=dated.sum())
        if not train.ordered:
            context.log.note(inferred_order=_describe(order, active.sum(axis=1)))
        model = self.learn(readings.at(dated), active[:, dated], train.labels)
        return {"places": places[:, dated], **model}

    def score(self, fitted: Any, samples: harness.Samples, context: harness.Context) -> np.ndarray:
        return self.class_scores(fitted, _signed(samples, fitted["places"]))


def _signed(samples: harness.Samples, places: np.ndarray) -> Readings:
    rows, columns, signs = places
    readings = read(samples, rows, columns)
    return readings._replace(residual=readings.residual * signs)


def _describe(order: np.ndarray, counts: np.ndarray) -> str:
    """Such as `2 < 0 = 1`: classes with equally many defects cannot be put in order."""
    tiers = (order[counts[order] == count] for count in np.unique(counts))
    return " < ".join(" = ".join(map(str, sorted(tier))) for tier in tiers)
