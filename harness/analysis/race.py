"""Which configurations are so clearly behind that their remaining folds can be left out."""

from collections.abc import Iterable

from harness.analysis.inference import ALPHA, step_down
from harness.analysis.ranking import rankings
from harness.core.records import Result


def clearly_behind(results: Iterable[Result]) -> set[str]:
    """The keys of the results that the best method of their set beats on the folds they share.

    Results may have any number of folds. Nothing is remembered between calls, and nothing is
    stopped for being behind a control.
    """
    behind = set()
    for ranking in rankings(results):
        if ranking.best is None or ranking.best.family == "control":
            continue
        rivals = list(ranking.against_best.values())
        # Only the truly best must be kept, and it has one comparison with each of the others.
        # That needs a smaller adjustment than a claim about every pair does.
        factors = step_down([each.difference.p for each in rivals], range(len(rivals), 0, -1))
        for each, factor in zip(rivals, factors, strict=True):
            if each.difference.mean > 0 and each.difference.p * factor < ALPHA:
                behind.add(each.second.result.setup.key)
    return behind
