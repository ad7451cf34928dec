"""A result as a flat row, and the order in which results are listed."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from harness.analysis.audit.verdict import overall_of
from harness.analysis.inference import Interval
from harness.analysis.scores import Scores
from harness.core.channel import single_plane
from harness.core.records import Result
from harness.evaluation.metrics import fold_metrics, metrics_of


def summarise(result: Result) -> dict[str, Any]:
    """One flat, JSON-safe row. Accuracies are fractions, and what is unknown is None."""
    setup = result.setup
    by_fold = [fold_metrics(fold, result) for fold in result.folds]

    def values(name: str) -> list[float]:
        return [fold[name] for fold in by_fold if name in fold]

    metrics = metrics_of(result)
    first, *others = (metric.name for metric in metrics)
    score, low, high = interval(result) if result.folds else (None, None, None)
    means = {
        name: float(np.mean(values(name))) if values(name) else None
        for name in (*others, "fit_seconds", "score_seconds")
    }
    means |= {m.name: m.over(result.folds, result.catalogue) for m in metrics[1:] if m.measure}
    accuracies = values("accuracy")
    return {
        "dataset": setup.dataset.label,
        "patcher": setup.patcher.label,
        "method": setup.method.label,
        "display_name": setup.display_name or None,
        "family": setup.family,
        "condition": result.condition and result.condition.name,
        "trained_on": ", ".join(setup.protocol.settings.get("trained_on", [])) or None,
        first: score,
        f"{first}_low": low,
        f"{first}_high": high,
        **means,
        "accuracy_std": float(np.std(accuracies, ddof=1)) if len(accuracies) > 1 else None,
        "chance": chance(result),
        "status": result.status,
        "audit": overall_of(result.audit.rows)[0] if result.audit else None,
        "folds_done": len(result.folds),
        "folds_expected": result.folds_expected,
        "folds_failed": len(result.failures),
        "complete": result.complete,
        "groups": len(np.unique(result.catalogue.groups)),
        "label_by": setup.label_by,
        "grouping": setup.grouping,
        "grouped": setup.protocol.grouped,
        "protocol": str(setup.protocol),
        "seed": setup.seed,
        "simulated": setup.simulated,
        "channel": setup.channel,
        "device": setup.device,
        "key": setup.key,
    }


def interval(result: Result) -> Interval:
    """The ranking metric with its 95% interval. The result needs at least one fold."""
    return Scores(result).interval()


def chance(result: Result) -> float:
    """What guessing scores, by the ranking metric."""
    return Scores(result).chance


def comparable(results: Iterable[Result]) -> list[list[Scores]]:
    """Ranked sets that share data, protocol (except repeats), seed and channel.

    The data's digest covers its groups, whether a column, folders or a pattern gave them.
    Colour results stand with the grey ones, whose groups, folds and patches they share.
    """
    sets: dict[tuple[Any, ...], list[Scores]] = {}
    results = sorted(results, key=_set_order)
    today = {old: r.catalogue.digest for r in results for old in r.catalogue.former_digests}
    for result in results:
        s = result.setup
        data = today.get(s.dataset_digest, s.dataset_digest)
        key = (data, repr(s.protocol.settings), s.seed, single_plane(s.channel))
        sets.setdefault((*key, result.condition), []).append(Scores(result))
    return [sorted(members, key=_rank_order) for members in sets.values()]


def ranked(results: Iterable[Result]) -> list[Result]:
    """One comparable set after another, each with its best result first."""
    return [scores.result for members in comparable(results) for scores in members]


def result_rows(results: Sequence[Result]) -> list[dict[str, Any]]:
    """The rows of `harness results`. Those of further conditions come after the usual ones."""
    further = [each for result in ranked(results) for each in result.conditions()]
    return [summarise(result) for result in (*ranked(results), *ranked(further))]


def _set_order(result: Result) -> tuple[Any, ...]:
    s, plane = result.setup, single_plane(result.setup.channel)
    return s.dataset.label, not s.protocol.grouped, s.seed, s.protocol.label, s.grouping, plane


def _rank_order(scores: Scores) -> tuple[bool, float, int, str]:
    """A few folds can be lucky, so provisional results come after all the others."""
    result = scores.result
    score = scores.merit if result.folds else -2
    return scores.provisional, -score, -len(result.folds), result.setup.title
