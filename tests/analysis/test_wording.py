import csv
import io
import json
from dataclasses import replace

import pytest
from rich.console import Console

from harness.analysis.board import boards
from harness.analysis.comparison import comparison
from harness.analysis.export import to_csv, to_json, to_latex
from harness.analysis.ranking import ranking
from harness.analysis.summary import summarise
from harness.cli.output import emit, out
from support.results import make_result
from support.study import changed, failed, study, ungrouped


def shown(renderable, width=1000):
    console = Console(file=io.StringIO(), width=width)
    console.print(renderable)
    return console.file.getvalue()


def compared(*results, audits=None):
    return shown(comparison(boards(results), audits or {}))


def test_eighty_columns_cut_no_number():
    results = study()
    text = shown(ranking(results), 80)
    assert "…" not in text
    for row in map(summarise, results):
        low, high = 100 * row["balanced_accuracy_low"], 100 * row["balanced_accuracy_high"]
        assert f"{low:.1f}-{high:.1f}" in text


@pytest.mark.parametrize("view", [lambda results: shown(ranking(results)), lambda r: compared(*r)])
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
    text = shown(ranking(results))
    assert ("The control brightness" in text) == bool(expected)
    assert expected is None or f"{expected} the best method, prnu" in text


def test_nothing_beats_chance():
    assert "Nothing beats chance" in shown(ranking([make_result(m, 0.5) for m in "ab"]))
    assert "Nothing beats chance" not in shown(ranking([make_result("a", 0.9)]))


@pytest.mark.parametrize(
    ("cnn", "svm", "verb"),
    [(0.99, 0.6, "beats"), (0.6, 0.99, "loses to"), (0.8, 0.8, "cannot be told apart from")],
)
def test_the_best_cnn_against_the_best_baseline(cnn, svm, verb):
    text = compared(make_result("net", cnn, family="cnn"), make_result("svm", svm))
    assert f"The best CNN, net, {verb} the best baseline, svm" in text
    assert "by -" not in text


def test_a_rival_on_other_folds_is_not_compared():
    c = make_result("c", 0.6)
    c = replace(c, folds=tuple(replace(fold, split="other") for fold in c.folds))
    text = compared(make_result("a", 1.0), make_result("b", 0.6), c)
    assert "It beats b by" in text and "It is not paired with c" in text


def test_a_failed_audit_is_a_conclusion():
    result = make_result("a", 0.9)
    rows = [{"check": "content", "passed": False, "detail": "It reads the scene."}]
    text = compared(result, audits={result.setup.key: rows})
    assert "a FAILED the audit's content check: It reads the scene." in text
    assert "not audited" in compared(result)


def test_labels_stay_text_in_the_terminal(capsys):
    label = "[bold]x[/] \x1b[2J"
    out.print(label, ":smile:")
    emit([{"label": label}], "table")
    emit([], "table", ranking([make_result(label, 0.9)]))
    text = capsys.readouterr().out
    assert text.count(r"[bold]x[/] \x1b[2J") == 3
    assert ":smile:" in text and "\x1b" not in text


def test_labels_stay_text_in_csv():
    labels = ["=1+1", "+a", "-a", "@a", " =a", 'a,"b"', "a\r=b"]
    rows = list(csv.DictReader(io.StringIO(to_csv([{"label": x, "n": -0.5} for x in labels]))))
    expected = ["'=1+1", "'+a", "'-a", "'@a", "' =a", 'a,"b"', r"a\r=b"]
    assert [row["label"] for row in rows] == expected
    assert {row["n"] for row in rows} == {"-0.5"}


@pytest.mark.parametrize(
    ("label", "typeset"),
    [
        ("a_b%", r"a\_b\%"),
        ("<b>", r"\textless{}b\textgreater{}"),
        (r"\bf{$x}&", r"\textbackslash{}bf\{\$x\}\&"),
        ("[1]--x", "{[}1{]}-{}-x"),
    ],
)
def test_labels_stay_text_in_latex(label, typeset):
    assert f"\n{typeset} & 0.5000 \\\\\n" in to_latex([{"label": label, "n": 0.5}])


def test_json_has_no_nan():
    assert json.loads(to_json([{"a": float("nan"), "b": "=1"}])) == [{"a": None, "b": "=1"}]
