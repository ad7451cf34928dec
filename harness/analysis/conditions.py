"""Results under further conditions, arranged as series and as matrices."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from harness.analysis.ranking import RankedResult, Ranking
from harness.analysis.scores import Scores
from harness.analysis.summary import summarise
from harness.core.records import Condition, Result
from harness.core.text import counted, visible
from harness.evaluation.conditions import CURVES
from harness.evaluation.metrics import metrics_of

MOST_SHOWN = 20
"""Configurations in a table. `harness results --format csv` has them all."""
TITLES = {"degradation": "Robustness", "curve": "Learning curve", "across": "Other conditions"}


@dataclass(frozen=True)
class Series:
    """A ranking's scores at each level of one thing that was varied."""

    kind: str
    axis: str
    """In words."""
    levels: list[str]
    scores: dict[RankedResult, list[Scores | None]]
    """One for each level; None where that was not run."""

    @property
    def title(self) -> str:
        return f"{TITLES[self.kind]}: {self.axis}"


@dataclass(frozen=True)
class AcrossMatrix:
    """One configuration's scores, for each training condition and each test condition."""

    name: str
    column: str
    ranking: Ranking
    """Of the first training condition."""
    scores: dict[str, dict[str, Scores]]

    @property
    def tested_on(self) -> list[str]:
        values = {value for row in self.scores.values() for value in row}
        return sorted(values, key=_natural_order)

    @property
    def trained_on(self) -> list[str]:
        """In the order of `tested_on`, so that a condition meets itself on the diagonal."""
        return sorted(self.scores, key=_natural_order)


def condition_rows(results: Sequence[Result]) -> list[dict[str, Any]]:
    """A row for each result and further condition, with the condition and its score first."""
    rows = []
    for each in (each for result in results for each in result.conditions()):
        row, metric = summarise(each), metrics_of(each)[0].name
        first = ("condition", metric, f"{metric}_low", f"{metric}_high")
        rows.append({name: row[name] for name in first} | row)
    return rows


def series_of(ranking: Ranking) -> list[Series]:
    under = {entry: _by_condition(entry) for entry in ranking.top(MOST_SHOWN)}
    by_axis: dict[tuple[str, str], list[Condition]] = {}
    for condition in dict.fromkeys(each for found in under.values() for each in found):
        by_axis.setdefault((condition.kind, condition.axis), []).append(condition)
    series = []
    for (kind, axis), conditions in by_axis.items():
        # A lower quality or factor is the stronger degradation.
        falling = axis.endswith(("quality", "factor"))
        conditions.sort(key=lambda each: each.level or 0, reverse=falling)
        # None stands for the usual test side.
        columns: list[Condition | None] = [*conditions]
        if kind == "degradation":
            columns.insert(0, None)
        elif kind == "curve":
            columns.append(None)
            axis = CURVES[axis]
        else:
            columns = [*sorted(conditions, key=lambda each: _natural_order(each.name))]
            axis = visible(f"tested on {ranking.first.setup.protocol.settings['column']}")
        scores = {
            entry: [found.get(each) if each else entry.scores for each in columns]
            for entry, found in under.items()
            if found.keys() & set(conditions)
        }
        series.append(Series(kind, axis, [_level(each, kind) for each in columns], scores))
    return series


def across_matrices(rankings: Sequence[Ranking]) -> list[AcrossMatrix]:
    """Each training condition has a ranking of its own; a matrix takes one row from each."""
    matrices: dict[tuple[object, ...], AcrossMatrix] = {}
    for ranking in rankings:
        settings = ranking.first.setup.protocol.settings
        if not settings.get("scored_apart"):
            continue
        column, [trained_on] = settings["column"], settings["trained_on"]
        shared = [settings[key] for key in ("column", "folds", "balance", "validation", "grouped")]
        for entry in ranking.scored:
            setup = entry.result.setup
            key = (setup.dataset_digest, setup.seed, setup.channel, setup.title, *shared)
            matrix = matrices.setdefault(key, AcrossMatrix(entry.name, column, ranking, {}))
            matrix.scores[trained_on] = {
                condition.name: scores
                for condition, scores in _by_condition(entry).items()
                if condition.kind == "across"
            }
    return list(matrices.values())


def degradation_findings(ranking: Ranking) -> Iterator[str]:
    """Where the best method loses most, of the degradations that all its folds have."""
    if (best := ranking.best) is None:
        return
    degraded = {
        condition.name: scores
        for condition, scores in _by_condition(best).items()
        if condition.kind == "degradation" and len(scores.result.folds) == len(best.result.folds)
    }
    if not degraded:
        return
    name, worst = min(degraded.items(), key=lambda item: item[1].merit)
    if worst.merit >= best.merit:
        tried = counted(len(degraded), "degradation")
        yield f"{best.name} scores no worse under the {tried} tried on all its folds."
        return
    mean, low, high = worst.interval()
    yield (
        f"Of the degradations tried, {best.name} does worst under {name}, with {mean:.1%} "
        f"(95% interval {low:.1%} to {high:.1%}) against {best.score:.1%} without."
    )


def _natural_order(value: str) -> list[str | int]:
    """Alphabetical, but with `75dpi` before `300dpi`."""
    parts = re.split("([0-9]+)", value)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _by_condition(entry: RankedResult) -> dict[Condition, Scores]:
    return {each.condition: Scores(each) for each in entry.result.conditions() if each.condition}


def _level(condition: Condition | None, kind: str) -> str:
    if condition is None:
        return "none" if kind == "degradation" else "all"
    return visible(condition.name) if condition.level is None else f"{condition.level:g}"
