"""Which results `harness compare` pairs, and each pair as a flat row."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from harness.analysis.ranking import Comparison, Ranking, rankings
from harness.core.errors import InputError, bullets, suggest
from harness.core.records import Result
from harness.core.spelling import folded

MARGIN = 0.01
"""Differences up to this size count as practically equal."""
MOST_PAIRED = 50
"""Lower ranks are compared with the best method alone, since pairs grow as the square."""


def select(
    results: Sequence[Result], data: Sequence[str], patchers: Sequence[str], methods: Sequence[str]
) -> list[Result]:
    """The results whose parts have one of these labels or names. An empty filter keeps all."""
    chosen = list(results)
    filters = [
        ("data", "dataset", data),
        ("patcher", "patcher", patchers),
        ("method", "method", methods),
    ]
    for option, kind, wanted in filters:
        for word in wanted:
            parts = [getattr(result.setup, kind) for result in chosen]
            if not any(_matches(result, kind, word) for result in chosen):
                hint = suggest(word, {part.label for part in parts})
                raise InputError(f"--{option} {word} matches no stored result. {hint}")
        if wanted:
            chosen = [r for r in chosen if any(_matches(r, kind, w) for w in wanted)]
    return chosen


def under_condition(results: Sequence[Result], name: str) -> list[Result]:
    further = [each for result in results for each in result.conditions()]
    names = [each.condition.name if each.condition else "" for each in further]
    found = [each for each, own in zip(further, names, strict=True) if folded(own) == folded(name)]
    if not found:
        hint = suggest(name, set(names)) if names else "Run with --degrade, --curve or --across."
        raise InputError(f"--condition {name} matches no stored result. {hint}")
    return found


def paired_rankings(results: Sequence[Result]) -> list[Ranking]:
    """The rankings, or a refusal when there are several results and no two share their folds."""
    found = rankings(results)
    scored = [f"{e.result.setup.title}: {r.description}" for r in found for e in r.scored]
    if len(scored) > 1 and not any(r.against_best or comparisons(r) for r in found):
        raise InputError(
            "No two of these results were tested on the same folds, so they cannot be paired. "
            "Run them with the same data, protocol, grouping, channel and seed." + bullets(scored)
        )
    return found


def comparisons(ranking: Ranking, most: int = MOST_PAIRED) -> list[Comparison]:
    """Every pair among the best `most` and the controls, and the best method against the rest."""
    pairs = set(combinations(ranking.top(most), 2))
    for each in ranking.against_best.values():
        first, second = sorted((each.first, each.second), key=lambda entry: entry.rank)
        pairs.add((first, second))
    ordered = sorted(pairs, key=lambda pair: (pair[0].rank, pair[1].rank))
    return [found for pair in ordered if (found := ranking.compare(*pair))]


def listed_pairs(ranking: Ranking, all_pairs: bool) -> list[Comparison]:
    return comparisons(ranking, len(ranking.entries) if all_pairs else MOST_PAIRED)


def pair_rows(found: Sequence[Ranking], all_pairs: bool) -> list[dict[str, Any]]:
    return [comparison_row(pair) for each in found for pair in listed_pairs(each, all_pairs)]


def unpaired_note(found: Sequence[Ranking], option: str) -> str | None:
    """Says so if pairs are left out unless `option` is given."""
    if all(len(ranking.scored) <= MOST_PAIRED for ranking in found):
        return None
    return f"Ranks below {MOST_PAIRED} are paired with the best alone; {option} lists the rest."


def comparison_row(comparison: Comparison) -> dict[str, Any]:
    """Differences are fractions."""
    first, second = comparison.first.row, comparison.second.row
    difference, interval = comparison.difference, comparison.interval
    better, not_worse = (difference.probability_above(edge) for edge in (MARGIN, -MARGIN))
    return {
        "dataset": first["dataset"],
        "first_patcher": first["patcher"],
        "first_method": first["method"],
        "first_channel": first["channel"],
        "second_patcher": second["patcher"],
        "second_method": second["method"],
        "second_channel": second["channel"],
        "verdict": comparison.verdict,
        "difference": interval.mean,
        "difference_low": interval.low,
        "difference_high": interval.high,
        "t": difference.t,
        "p": difference.p,
        "p_holm": comparison.adjusted_p,
        "significant": comparison.significant,
        "probability_worse": 1 - not_worse,
        "probability_equal": not_worse - better,
        "probability_better": better,
        "folds": len(comparison.first.scores.shared_folds(comparison.second.scores)),
        "complete": first["complete"] and second["complete"],
        "folds_failed": first["folds_failed"] + second["folds_failed"],
    } | {
        name: first[name]
        for name in (
            "grouping",
            "grouped",
            "seed",
            "channel",
            "simulated",
            "condition",
            "trained_on",
        )
    }


def _matches(result: Result, kind: str, word: str) -> bool:
    part = getattr(result.setup, kind)
    if kind == "method" and word == result.setup.display_name:
        return True
    return word in (part.label, part.name) or Path(word).name == Path(part.label).name
