"""Which configurations are so clearly behind that their remaining folds can be left out."""

from collections.abc import Iterable

from harness.analysis.ranking import rankings
from harness.core.records import Result


def clearly_behind(results: Iterable[Result]) -> set[str]:
    """The keys of the results that the best method of their set beats on the folds they share.

    Results may have any number of folds. Nothing is remembered between calls, and nothing is
    stopped for being behind a control. `python -m benchmarks.race` measures the error rates.
    """
    return {
        test.second.result.setup.key
        for ranking in rankings(results)
        for test in ranking.against_best.values()
        if test.verdict == "better" and test.first.family != "control"
    }
