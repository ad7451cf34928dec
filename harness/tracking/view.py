"""Addresses inside MLflow's web interface, and the saved view that ranks the configurations."""

import json
from urllib.parse import quote

from harness.tracking.entries import KEY, digest

_METRICS = [
    "balanced_accuracy",
    "balanced_accuracy_low",
    "balanced_accuracy_high",
    "accuracy",
    "accuracy_std",
    "chance",
    "fit_seconds",
]
_STATE = {
    "searchFilter": "tags.superseded = 'false'",
    "orderByKey": "metrics.`balanced_accuracy`",
    "orderByAsc": False,
    "selectedColumns": [
        *(f"metrics.`{name}`" for name in _METRICS),
        "tags.`folds`",
        "params.`simulated`",
        "params.`grouping`",
    ],
}
_NAME = f"ranking-{digest(_STATE)[:6]}"
VIEW = {f"mlflow.sharedViewState.{_NAME}": json.dumps(_STATE)}
"""The experiment tag that holds the view. Columns cannot be chosen in the address itself."""


def ranking_link(server: str, experiment: str) -> str:
    return f"{server.rstrip('/')}/#/experiments/{experiment}/runs?viewStateShareKey={_NAME}"


def run_link(experiment: str, run: str) -> str:
    return f"#/experiments/{experiment}/runs/{run}"


def result_link(experiment: str, key: str) -> str:
    """The table of one stored result's runs in an experiment."""
    wanted = quote(f"tags.`{KEY}` = '{key}'", safe="")
    return f"#/experiments/{experiment}/runs?searchFilter={wanted}"
