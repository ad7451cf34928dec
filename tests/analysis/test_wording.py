import csv
import io
import json
from dataclasses import replace

import pytest
from rich.console import Console

from harness.analysis.export import to_csv, to_json
from harness.analysis.findings import conclusions
from harness.analysis.ranking import rankings
from harness.analysis.summary import summarise
from harness.cli.output import emit, out
from harness.core.records import Audit
from harness.report.terminal import comparison_tables, results_tables
from support.results import make_catalogue, make_result
from support.study import changed, failed, study, ungrouped


def shown(renderable, width=1000):
    console = Console(file=io.StringIO(), width=width)
    console.print(renderable)
    return console.file.getvalue()


def compared(*results):
    return shown(comparison_tables(rankings(results)))


def test_eighty_columns_cut_no_number():
    results = study()
    text = shown(results_tables(results), 80)
    assert "…" not in text
    for row in map(summarise, results):
        low, high = 100 * row["balanced_accuracy_low"], 100 * row["balanced_accuracy_high"]
        assert f"{low:.1f}-{high:.1f}" in text


@pytest.mark.parametrize("view", [lambda r: shown(results_tables(r)), lambda r: compared(*r)])
def test_what_weakens_a_result_is_marked(view):
    sound = [changed(make_result(name, 0.8), simulated=False) for name in "ab"]
    weak = [ungrouped(make_result("a", 0.8)), ungrouped(failed(make_result("b", 0.8), keep=3))]
    for mark in ("simulated", "UNGROUPED", "incomplete 3/10", "1 FAILED"):
        assert mark in view(weak)
        assert mark not in view(sound)


@pytest.mark.parametrize(
    ("method", "control", "expected"),
    [(1.0, 0.99, "is about as good as"), (0.8, 1.0, "scores higher than"), (1.0, 0.5, None)],
)
def test_a_control_that_rivals_the_winner_is_named(method, control, expected):
    results = [make_result("prnu", method), make_result("brightness", control, family="control")]
    text = shown(results_tables(results))
    assert ("The control brightness" in text) == bool(expected)
    assert expected is None or f"{expected} the best method, prnu" in text


@pytest.mark.parametrize(
    ("groups", "accuracy", "expected"),
    [(200, 0.5, "Nothing beats chance"), (5, 0.94, "Too little data to tell"), (20, 0.9, None)],
)
def test_too_little_data_is_not_called_a_failure(groups, accuracy, expected):
    catalogue = make_catalogue(groups=groups)
    text = shown(results_tables([make_result(m, accuracy, catalogue=catalogue) for m in "ab"]))
    for sentence in ("Nothing beats chance", "Too little data to tell"):
        assert (sentence in text) == (sentence == expected)


def test_one_of_many_can_clear_chance_by_luck():
    barely = make_result("a", 1.0, catalogue=make_catalogue(groups=10))
    others = [make_result(f"m{i}", 0.5, catalogue=barely.catalogue) for i in range(40)]
    assert "by luck" in compared(barely, *others)
    assert "by luck" not in compared(barely)


def test_an_exact_tie_is_announced_as_one():
    text = compared(make_result("a", 1.0), make_result("b", 1.0), make_result("c", 0.6))
    assert "a and b tie for the highest score" in text and "scores highest" not in text


def test_a_budget_is_reported_without_alarm():
    slow, poor, lucky = make_result("slow", 0.9), make_result("poor", 0.4), make_result("lucky", 1)
    results = [
        make_result("a", 0.9),
        replace(poor, folds=poor.folds[:5], stopped=True),
        replace(lucky, folds=lucky.folds[:1]),
        replace(slow, folds=()),
    ]
    text = shown(results_tables(results))
    assert "poor [stopped early 5/10]" in text and "Not reached: slow." in text
    assert "a scores highest of those with enough folds" in text
    assert "alarm" not in {finding.tone for finding in conclusions(*rankings(results))}
    assert summarise(results[1])["status"] == "stopped early"


@pytest.mark.parametrize(
    ("cnn", "svm", "verb"),
    [(0.99, 0.6, "beats"), (0.6, 0.99, "loses to"), (0.8, 0.8, "cannot be told apart from")],
)
def test_the_best_cnn_against_the_best_baseline(cnn, svm, verb):
    text = shown(results_tables([make_result("net", cnn, family="cnn"), make_result("svm", svm)]))
    assert f"The best CNN, net, {verb} the best baseline, svm" in text
    assert "by -" not in text


def test_a_rival_on_other_folds_is_not_compared():
    c = make_result("c", 0.6)
    c = replace(c, folds=tuple(replace(fold, split="other") for fold in c.folds))
    text = compared(make_result("a", 1.0), make_result("b", 0.6), c)
    assert "a beats b by" in text and "a is not compared with c" in text


def test_a_failed_audit_is_a_conclusion():
    result = make_result("a", 0.9)
    rows = [
        {"check": "overall", "subject": "method", "passed": False, "detail": "It reads the scene."}
    ]
    text = compared(replace(result, audit=Audit(rows)))
    assert text.index("Audit of a: failed. It reads the scene.") < text.index("a has ")
    assert "not audited" in compared(result)


def test_labels_stay_text_in_the_terminal(capsys):
    label = "[bold]x[/] \x1b[2J"
    out.print(label, ":smile:")
    emit([{"label": label}], "table")
    emit([], "table", results_tables([make_result(label, 0.9)]))
    text = capsys.readouterr().out
    assert text.count(r"[bold]x[/] \x1b[2J") == 4
    assert ":smile:" in text and "\x1b" not in text


def test_labels_stay_text_in_csv():
    labels = ["=1+1", "+a", "-a", "@a", " =a", 'a,"b"', "a\r=b"]
    rows = list(csv.DictReader(io.StringIO(to_csv([{"label": x, "n": -0.5} for x in labels]))))
    expected = ["'=1+1", "'+a", "'-a", "'@a", "' =a", 'a,"b"', r"a\r=b"]
    assert [row["label"] for row in rows] == expected
    assert {row["n"] for row in rows} == {"-0.5"}


def test_json_has_no_nan():
    assert json.loads(to_json([{"a": float("nan"), "b": "=1"}])) == [{"a": None, "b": "=1"}]
