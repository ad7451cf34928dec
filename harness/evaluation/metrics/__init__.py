"""What a fold's scores amount to.

To add a metric, define a `Metric` in a file here, and name it in a protocol's `metrics`.
"""

from functools import cache

from harness.core.discovery import definitions
from harness.core.records import Fold, Result
from harness.evaluation.metrics.base import Metric, confusion
from harness.protocols import protocols

__all__ = ["Metric", "confusion", "fold_metrics", "main_metrics", "metrics_of", "withholds_classes"]

MOST_MAIN = 5
"""With the first one's interval, as many as a terminal and MLflow's Compare page have room for."""


def metrics_of(result: Result) -> list[Metric]:
    """Those that its protocol names. The first one decides the ranking."""
    return [_defined()[name] for name in protocols()[result.setup.protocol.kind].metrics]


def withholds_classes(result: Result) -> bool:
    """True when it tests devices that training never saw, so that its answers are not classes."""
    return protocols()[result.setup.protocol.kind].withholds_classes


def main_metrics(result: Result) -> list[Metric]:
    """The metric that ranks, then the first few others that are worth a column for this data."""
    first, *others = metrics_of(result)
    return [first, *(each for each in others if each.tabulated(result.catalogue))][:MOST_MAIN]


def fold_metrics(fold: Fold, result: Result) -> dict[str, float]:
    """Each metric that has a value for this fold of the result, then the timings."""
    values = {metric.name: metric.compute(fold, result.catalogue) for metric in metrics_of(result)}
    timings = {"fit_seconds": fold.fit_seconds, "score_seconds": fold.score_seconds}
    return {name: float(value) for name, value in values.items() if value is not None} | timings


@cache
def _defined() -> dict[str, Metric]:
    return {value.name: value for value in definitions(__name__) if isinstance(value, Metric)}
