"""Comparable results in rank order, and the paired tests between them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import Any

from harness.analysis.inference import ALPHA, Difference, Interval, holm_factors
from harness.analysis.names import method_names
from harness.analysis.scores import Scores
from harness.analysis.summary import chance, comparable, summarise
from harness.core.records import Result
from harness.core.text import visible
from harness.evaluation.metrics import Metric


@dataclass(frozen=True, eq=False)
class RankedResult:
    rank: int
    """Counts from 1."""
    name: str
    """Tells it from the others in its ranking."""
    scores: Scores
    method_name: str
    """The start of `name`, without the patcher and the device."""

    @property
    def result(self) -> Result:
        return self.scores.result

    @cached_property
    def row(self) -> dict[str, Any]:
        return summarise(self.result)

    @property
    def score(self) -> float:
        return self.scores.mean

    @property
    def merit(self) -> float:
        return self.scores.merit

    @cached_property
    def interval(self) -> Interval:
        return self.scores.interval()

    @property
    def family(self) -> str:
        return self.result.setup.family

    @property
    def marks(self) -> list[str]:
        result = self.result
        marks: list[str] = []
        if result.status == "not reached":
            marks.append(result.status)
        elif not result.complete:
            marks.append(f"{result.status} {len(result.folds)}/{result.folds_expected}")
        if result.failures:
            marks.append(f"{len(result.failures)} FAILED")
        return marks

    @property
    def marked_name(self) -> str:
        return f"{self.name} [{', '.join(self.marks)}]" if self.marks else self.name


@dataclass(frozen=True)
class Comparison:
    """The lead of `first` over `second`. The p-value and the interval are adjusted alike."""

    first: RankedResult
    second: RankedResult
    difference: Difference
    adjustment: float
    """The factor on the p-value that allows for the other comparisons."""

    @property
    def adjusted_p(self) -> float:
        return min(self.difference.p * self.adjustment, 1.0)

    @property
    def interval(self) -> Interval:
        return self.difference.interval(ALPHA / self.adjustment)

    @property
    def significant(self) -> bool:
        return self.adjusted_p < ALPHA

    @property
    def verdict(self) -> str:
        if not self.significant:
            return "cannot be told apart"
        return "better" if self.difference.mean > 0 else "worse"


@dataclass(frozen=True)
class Ranking:
    """Results on the same data, protocol, seed, grouping and channel, best first."""

    entries: tuple[RankedResult, ...]

    @property
    def first(self) -> Result:
        """For reading what all the results share."""
        return self.entries[0].result

    @property
    def metric(self) -> Metric:
        return self.entries[0].scores.metric

    @cached_property
    def scored(self) -> list[RankedResult]:
        return [entry for entry in self.entries if entry.result.folds]

    def best_of(self, *families: str) -> RankedResult | None:
        return next((entry for entry in self.scored if entry.family in families), None)

    @cached_property
    def best(self) -> RankedResult | None:
        """The best method. It is a control only when nothing else has a score."""
        return self.best_of("cnn", "baseline") or self.best_of("control")

    def top(self, count: int) -> list[RankedResult]:
        """The best few, and the best configuration of each control wherever it ranks."""
        controls = {
            entry.result.setup.method.name: entry
            for entry in reversed(self.scored)
            if entry.family == "control"
        }
        return [e for e in self.scored if e.rank <= count or e in controls.values()]

    @cached_property
    def against_best(self) -> dict[RankedResult, Comparison]:
        """The best method against each of the others that was tested on the same folds."""
        if (best := self.best) is None:
            return {}
        found = {e: d for e in self.scored if e is not best and (d := best.scores.minus(e.scores))}
        factors = holm_factors([difference.p for difference in found.values()]).tolist()
        return {e: Comparison(best, e, found[e], f) for e, f in zip(found, factors, strict=True)}

    def compare(self, first: RankedResult, second: RankedResult) -> Comparison | None:
        """None when their folds differ. A pair without the best is adjusted for every pair."""
        if (difference := first.scores.minus(second.scores)) is None:
            return None
        adjustment: float = comb(len(self.scored), 2)
        if self.best in (first, second):
            adjustment = self.against_best[second if first is self.best else first].adjustment
        return Comparison(first, second, difference, adjustment)

    @property
    def chance(self) -> float:
        return chance(self.first)

    @property
    def name(self) -> str:
        return visible(self.first.setup.dataset.label)

    @property
    def marks(self) -> list[str]:
        marks = ["simulated"] if self.first.setup.simulated else []
        if not self.first.setup.protocol.grouped:
            marks.append("UNGROUPED")
        if label_by := self.first.setup.label_by:
            marks.append(f"labelled by {visible(label_by)[:60]}")
        return marks

    @property
    def title(self) -> str:
        return f"{self.name} ({', '.join(self.marks)})" if self.marks else self.name

    @cached_property
    def protocol(self) -> str:
        """The longest of the protocols, which differ only in their repeats."""
        return str(max((e.result.setup.protocol for e in self.entries), key=lambda p: p.repeats))

    @property
    def channels(self) -> list[str]:
        """One, or `colour` and `grey`."""
        return sorted({entry.result.setup.channel for entry in self.entries})

    @property
    def description(self) -> str:
        setup, catalogue = self.first.setup, self.first.catalogue
        under = f"; condition {self.first.condition.name}" if self.first.condition else ""
        return visible(
            f"{len(catalogue.labels):,} images, {len(catalogue.classes)} classes "
            f"(chance {self.chance:.1%}), {self.entries[0].row['groups']:,} groups "
            f"({setup.grouping}); {self.protocol}; seed {setup.seed}; "
            f"channel {' and '.join(self.channels)}; data {setup.dataset_digest[:8]}{under}"
        )


def rankings(results: Iterable[Result]) -> list[Ranking]:
    return [_ranking(members) for members in comparable(results)]


def _ranking(members: list[Scores]) -> Ranking:
    setups = [scores.result.setup for scores in members]
    several_patchers = len({setup.patcher.label for setup in setups}) > 1
    several_devices = len({setup.device for setup in setups}) > 1
    colour_versions = {setup.colour_digest for setup in setups if setup.channel == "colour"}
    names, entries = method_names(setups), []
    for rank, (setup, scores) in enumerate(zip(setups, members, strict=True), 1):
        name = names[rank - 1]
        if len(colour_versions) > 1 and setup.channel == "colour":
            name += f" (colour of {setup.dataset.label})"
        elif colour_versions:
            name += f" ({setup.channel})"
        method_name = visible(name)
        if several_patchers:
            name += f" on {setup.patcher.label}"
        if several_devices and setup.device != "cpu":
            name += f" ({setup.device})"
        entries.append(RankedResult(rank, visible(name), scores, method_name))
    return Ranking(tuple(entries))
