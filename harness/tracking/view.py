"""Addresses inside MLflow's web interface, and the saved views that they open.

An address cannot choose columns, so each view is stored as a tag of its experiment. The views
show figures from tags, which are rounded, and sort by metrics, which are not.
"""

import json
from dataclasses import dataclass
from urllib.parse import quote

from harness.evaluation.metrics import Metric
from harness.tracking.layout import KEY
from harness.tracking.text import digest

# Without it, the menus are those for language models.
_MENUS = "workflowType=machine_learning"
# The column of dates cannot be hidden, so it is narrowed to the status mark.
_FIXED_COLUMNS = {"attributes.`Run Name`": 200, "runDateAndNestInfo": 40}


@dataclass(frozen=True)
class View:
    title: str
    search: str
    order_by: str
    ascending: bool
    widths: dict[str, int]
    """Its columns after the run's name, with their widths in pixels."""

    @property
    def name(self) -> str:
        return f"{self.title}-{digest(self)[:6]}"

    def tag(self) -> tuple[str, str]:
        widths = _FIXED_COLUMNS | self.widths
        state = {
            "searchFilter": self.search,
            "orderByKey": self.order_by,
            "orderByAsc": self.ascending,
            "selectedColumns": list(self.widths),
            "columnOrder": list(widths),
            "columnWidths": widths,
        }
        return f"mlflow.sharedViewState.{self.name}", json.dumps(state)

    def link(self, experiment: str) -> str:
        return f"#/experiments/{experiment}/runs?viewStateShareKey={self.name}&{_MENUS}"


def ranking_view(metric: Metric) -> View:
    """The current configurations, best first. The first four columns fit a 1280 px window."""
    widths = {
        f"tags.`{metric.name}`": 145,
        "params.`method`": 245,
        "params.`patcher`": 160,
        "params.`dataset`": 140,
        "params.`protocol`": 250,
        "tags.`interval`": 140,
        "tags.`display_name`": 300,
        "params.`channel`": 85,
        "tags.`chance`": 80,
        "tags.`status`": 110,
        "tags.`folds`": 70,
        "tags.`audit`": 100,
        "tags.`fit_seconds`": 110,
        "params.`simulated`": 90,
        "params.`grouping`": 250,
    }
    current = "tags.superseded = 'false'"
    return View("ranking", current, f"metrics.`{metric.name}`", metric.lower_is_better, widths)


def folds_view(key: str, figures: list[str]) -> View:
    """The folds of one stored result, by name."""
    widths = {f"tags.`{name}`": 150 for name in figures} | {"params.`method`": 250}
    return View("folds", f"tags.`{KEY}` = '{key}'", "tags.`mlflow.runName`", True, widths)


def run_link(experiment: str, run: str) -> str:
    return f"#/experiments/{experiment}/runs/{run}"


def result_link(experiment: str, key: str) -> str:
    """The table of one stored result's runs in an experiment."""
    wanted = quote(f"tags.`{KEY}` = '{key}'", safe="")
    return f"#/experiments/{experiment}/runs?searchFilter={wanted}&{_MENUS}"
