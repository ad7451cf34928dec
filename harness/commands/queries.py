"""`compare` and `predictions`: questions to the stored results, which train nothing."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

from harness.analysis import comparison
from harness.analysis.predictions import prediction_columns
from harness.analysis.summary import ranked
from harness.analysis.trials import trial_rows
from harness.core.records import Result
from harness.evaluation.metrics import withholds_classes
from harness.store.results import Store

if TYPE_CHECKING:
    import pandas as pd

Filter = str | Sequence[str]


def compare(
    *,
    data: Filter = (),
    patcher: Filter = (),
    method: Filter = (),
    condition: str | None = None,
    all_pairs: bool = False,
) -> "pd.DataFrame":
    """The rows of `harness compare` with the same options: one for each pair of results."""
    import pandas as pd

    rankings = comparison.paired_rankings(selected(data, patcher, method, condition))
    if not all_pairs and (left_out := comparison.unpaired_note(rankings, "all_pairs=True")):
        warnings.warn(left_out, stacklevel=2)
    return pd.DataFrame(comparison.pair_rows(rankings, all_pairs))


def predictions(
    *, data: Filter = (), patcher: Filter = (), method: Filter = (), condition: str | None = None
) -> "pd.DataFrame":
    """Every out-of-fold score: a row for each configuration, fold and tested image."""
    import pandas as pd

    frames = []
    for result in ranked(selected(data, patcher, method, condition)):
        setup = result.setup
        shared = {
            "dataset": setup.dataset.label,
            "patcher": setup.patcher.label,
            "method": setup.method.label,
            "channel": setup.channel,
            "condition": result.condition and result.condition.name,
            "key": setup.key,
        }
        table_of = trial_rows if withholds_classes(result) else prediction_columns
        for fold in result.folds:
            table = pd.DataFrame(table_of(fold, result.catalogue))
            frames.append(table.assign(**shared)[[*shared, *table]])
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def selected(data: Filter, patcher: Filter, method: Filter, condition: str | None) -> list[Result]:
    """The current results that the filters keep, on the usual test side or under a condition."""
    filters = ([each] if isinstance(each, str) else each for each in (data, patcher, method))
    stored = Store().current()
    chosen = comparison.select(stored, *filters) if stored else []
    return comparison.under_condition(chosen, condition) if chosen and condition else chosen
