"""What the folds of one result amount to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from harness.analysis.stats import Interval, score_interval
from harness.core.records import Catalogue, Fold, Result
from harness.evaluation.metrics import fold_metrics


def summarise(result: Result) -> dict[str, Any]:
    """One flat, JSON-safe row. Accuracies are fractions, and what is unknown is None."""
    setup, catalogue = result.setup, result.catalogue
    metrics = [fold_metrics(fold, result) for fold in result.folds]

    def mean(name: str) -> float | None:
        values = [fold[name] for fold in metrics if name in fold]
        return float(np.mean(values)) if values else None

    balanced, low, high = interval(result) if metrics else (None, None, None)
    accuracies = [fold["accuracy"] for fold in metrics]
    return {
        "dataset": setup.dataset.label,
        "patcher": setup.patcher.label,
        "method": setup.method.label,
        "family": setup.family,
        "balanced_accuracy": balanced,
        "balanced_accuracy_low": low,
        "balanced_accuracy_high": high,
        "accuracy": mean("accuracy"),
        "accuracy_std": float(np.std(accuracies, ddof=1)) if len(metrics) > 1 else None,
        "sample_accuracy": mean("sample_accuracy"),
        "chance": chance(result),
        "period_error": mean("period_error"),
        "pair_order": mean("pair_order"),
        "fit_seconds": mean("fit_seconds"),
        "score_seconds": mean("score_seconds"),
        "folds_done": len(result.folds),
        "folds_expected": result.folds_expected,
        "folds_failed": len(result.failures),
        "complete": result.complete,
        "groups": len(np.unique(catalogue.groups)),
        "grouping": setup.grouping,
        "grouped": setup.protocol.grouped,
        "protocol": str(setup.protocol),
        "seed": setup.seed,
        "simulated": setup.simulated,
        "channel": setup.channel,
        "device": setup.device,
        "key": setup.key,
    }


def balanced_scores(result: Result) -> np.ndarray:
    """The balanced accuracy of each finished fold."""
    return np.array([fold_metrics(f, result)["balanced_accuracy"] for f in result.folds])


def design(folds: Sequence[Fold], catalogue: Catalogue) -> tuple[float, int, int]:
    """What the statistics need of some folds: n_test / n_train, groups tested, and distinct folds.

    Few groups allow few divisions, and a repeat that copies another is no new evidence.
    """
    tested = np.concatenate([fold.tested for fold in folds])
    ratio = len(tested) / sum(fold.train_images for fold in folds)
    repeats: defaultdict[int, set[bytes]] = defaultdict(set)
    for fold in folds:
        repeats[fold.repeat].add(np.unique(catalogue.groups[fold.tested]).tobytes())
    distinct = sum(map(len, set(map(frozenset, repeats.values()))))
    return ratio, len(np.unique(catalogue.groups[tested])), distinct


def interval(result: Result) -> Interval:
    """Balanced accuracy with its 95% interval. The result needs at least one fold."""
    return score_interval(balanced_scores(result), *design(result.folds, result.catalogue))


def chance(result: Result) -> float:
    """The balanced accuracy of guessing."""
    return 1 / len(result.catalogue.classes)


def above_chance(result: Result) -> bool:
    """Whether the whole interval lies above chance."""
    return bool(result.folds) and interval(result).low > chance(result)


def comparable(results: Iterable[Result]) -> list[list[Result]]:
    """Ranked sets that share data, protocol (but for repeats), seed, grouping and channel."""
    sets: dict[tuple[Any, ...], list[Result]] = {}
    for result in sorted(results, key=_heading):
        s = result.setup
        protocol = s.protocol.model_copy(update={"repeats": 1})
        key = (s.dataset_digest, protocol, s.seed, s.grouping, s.channel)
        sets.setdefault(key, []).append(result)
    return [sorted(members, key=_rank) for members in sets.values()]


def ranked(results: Iterable[Result]) -> list[Result]:
    """One comparable set after another, each with its best balanced accuracy first."""
    return [result for members in comparable(results) for result in members]


def _heading(result: Result) -> tuple[Any, ...]:
    s = result.setup
    return s.dataset.label, not s.protocol.grouped, s.seed, str(s.protocol), s.grouping, s.channel


def _rank(result: Result) -> tuple[float, bool, str]:
    score = round(float(balanced_scores(result).mean()), 12) if result.folds else -1
    return -score, not result.complete, result.setup.title
