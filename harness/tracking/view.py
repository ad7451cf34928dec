"""Addresses inside MLflow's web interface, and the saved view that ranks the configurations."""

import json
from urllib.parse import quote

from harness.tracking.layout import KEY
from harness.tracking.text import digest

_WIDTHS = {
    "attributes.`Run Name`": 340,
    "metrics.`balanced_accuracy`": 160,
    "metrics.`accuracy`": 90,
    "metrics.`chance`": 80,
    "metrics.`balanced_accuracy_low`": 175,
    "metrics.`balanced_accuracy_high`": 180,
    "metrics.`accuracy_std`": 110,
    "metrics.`fit_seconds`": 100,
    "params.`dataset`": 150,
    "params.`simulated`": 90,
    "params.`grouping`": 200,
    "tags.`folds`": 70,
}
_STATE = {
    "searchFilter": "tags.superseded = 'false'",
    "orderByKey": "metrics.`balanced_accuracy`",
    "orderByAsc": False,
    "selectedColumns": list(_WIDTHS)[1:],
    "columnOrder": list(_WIDTHS),
    "columnWidths": _WIDTHS,
}
# Without it, the menus are those for language models.
_MENUS = "workflowType=machine_learning"
_NAME = f"ranking-{digest(_STATE)[:6]}"
VIEW = {f"mlflow.sharedViewState.{_NAME}": json.dumps(_STATE)}
"""The experiment tag that holds the view. Columns cannot be chosen in the address itself."""


def ranking_link(server: str, experiment: str) -> str:
    query = f"viewStateShareKey={_NAME}&{_MENUS}"
    return f"{server.rstrip('/')}/#/experiments/{experiment}/runs?{query}"


def run_link(experiment: str, run: str) -> str:
    return f"#/experiments/{experiment}/runs/{run}"


def result_link(experiment: str, key: str) -> str:
    """The table of one stored result's runs in an experiment."""
    wanted = quote(f"tags.`{KEY}` = '{key}'", safe="")
    return f"#/experiments/{experiment}/runs?searchFilter={wanted}&{_MENUS}"
