"""A new protocol and a new metric, one file each, show everywhere with no other edit."""

import sys

import pytest

from harness import protocols
from harness.analysis.summary import ranked, summarise
from harness.cli.output import out
from harness.evaluation import metrics
from harness.report.page import write_report
from harness.report.terminal import results_tables
from support.results import make_catalogue, make_result
from support.study import changed

METRIC = """
from harness.evaluation.metrics.base import Metric, confusion

def first_recall(fold, catalogue):
    row = confusion(fold, catalogue)[0]
    return row[0] / row.sum()

FIRST_RECALL = Metric("first_recall", "first recall", first_recall)
"""
PROTOCOL = """
from harness.protocols.k_fold import KFold

class Toy(KFold):
    kind = "toy"
    metrics = ("first_recall", "accuracy")
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    def forget():
        protocols.protocols.cache_clear()
        metrics._defined.cache_clear()

    for package, source in ((metrics, METRIC), (protocols, PROTOCOL)):
        folder = tmp_path / package.__name__
        folder.mkdir()
        (folder / "toy.py").write_text(source)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])
    forget()
    yield protocols.protocols()["toy"](repeats=2).record()
    forget()
    for package in (metrics, protocols):
        sys.modules.pop(f"{package.__name__}.toy", None)


def test_the_protocols_first_metric_ranks(toy, tmp_path, capsys):
    catalogue = make_catalogue(groups=50)
    fair, always_first = (
        changed(make_result(name, 0.7, catalogue=catalogue), protocol=toy) for name in "ab"
    )
    for fold in always_first.folds:
        fold.scores[:] = [1, 0]
    results = [fair, always_first]
    best, second = map(summarise, ranked(results))
    assert (best["method"], best["first_recall"], best["accuracy"]) == ("b", 1, 0.5)
    assert second["first_recall_low"] < 0.7 < second["first_recall_high"]

    out.print(results_tables(results))
    write_report(results, tmp_path / "report.html", figures=False)
    for text in (capsys.readouterr().out, (tmp_path / "report.html").read_text("utf-8")):
        assert "b scores highest, with 100.0% first recall" in text and "b beats a by" in text
        assert "balanced" not in text
