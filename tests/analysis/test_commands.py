import csv
import io
import json

import pytest
import typer
from typer.testing import CliRunner

from harness.cli.compare import compare
from harness.cli.report import report
from harness.cli.results import results
from harness.core.errors import InputError
from harness.store.results import Store
from support.results import make_result, put_result

app = typer.Typer()
for command in (results, compare, report):
    app.command()(command)


def run(*args):
    return CliRunner().invoke(app, args, catch_exceptions=False)


@pytest.fixture
def store(workdir):
    store = Store()
    for method, accuracy in [("glcm-svm", 0.6), ("lbp-svm:tune=false", 0.97), ("spam-svm", 0.6)]:
        put_result(store, make_result(method, accuracy, repeats=1))
    return store


@pytest.mark.parametrize("command", ["results", "compare"])
def test_an_empty_folder_says_what_to_do(workdir, command):
    assert "harness run" in run(command).stderr
    assert json.loads(run(command, "--format", "json").stdout) == []
    assert not list(workdir.iterdir())


def test_there_is_no_report_without_results(workdir):
    with pytest.raises(InputError, match="no results"):
        run("report")


def test_results_in_every_format(store):
    rows = json.loads(run("results", "--format", "json").stdout)
    assert rows[0]["method"] == "lbp-svm:tune=false"
    table = list(csv.DictReader(io.StringIO(run("results", "--format", "csv").stdout)))
    assert [float(row["accuracy"]) for row in table] == [row["accuracy"] for row in rows]
    best = f"{100 * rows[0]['balanced_accuracy']:.1f}"
    assert rf"\textbf{{{best}}}" in run("results", "--format", "latex").stdout
    assert "adjusted" in run("compare", "--format", "latex").stdout
    assert best in run("results").stdout


def test_compare_adjusts_over_the_results_that_are_left(store):
    rows = json.loads(run("compare", "--format", "json").stdout)
    assert len(rows) == 3
    clearest = min(rows, key=lambda row: row["p"])
    assert clearest["p_holm"] / clearest["p"] == pytest.approx(2)
    assert rows[2]["p_holm"] == pytest.approx(min(3 * rows[2]["p"], 1))
    filters = ["--data", "toy", "--method", "lbp-svm", "--method", "glcm-svm"]
    (row,) = json.loads(run("compare", *filters, "--format", "json").stdout)
    assert (row["second_method"], row["p_holm"]) == ("glcm-svm", row["p"])
    assert "lbp-svm:tune=false scores highest" in run("compare").stdout


def test_a_mistyped_filter_gets_the_choices(store):
    with pytest.raises(InputError, match=r"--method glcm matches no .* Did you mean 'glcm-svm'"):
        run("compare", "--method", "glcm")


def test_compare_refuses_different_folds(workdir):
    for seed in (0, 1):
        put_result(Store(), make_result("a", 0.8, seed=seed, repeats=1))
    with pytest.raises(InputError, match="cannot be paired"):
        run("compare")


def test_report_shows_an_audit_of_release_0_2_0_as_outdated(store, workdir):
    rows = [{"check": "content", "passed": False, "detail": "It reads the scene."}]
    store.put_audit(store.current_keys()[0], rows)
    run("report", "--out", "new/page.html")
    page = (workdir / "new/page.html").read_text("utf-8")
    assert ": outdated." in page and "These failed: content." in page
    assert "It reads the scene." in page


def test_the_report_replaces_only_a_report(store, workdir):
    paper = workdir / "paper.tex"
    paper.write_text("my paper")
    with pytest.raises(InputError, match=r"paper\.tex exists, and harness did not write it"):
        run("report", "--out", "paper.tex")
    assert paper.read_text() == "my paper"


def test_an_export_replaces_its_own_files_but_not_edited_ones(workdir):
    put_result(Store(), make_result("a", 0.9, repeats=1))
    run("report", "--export", "paper")
    put_result(Store(), make_result("a", 0.9, repeats=2))
    run("report", "--export", "paper")
    table = workdir / "paper/toy-simulated-5-fold-ranking.tex"
    assert "2 x 5-fold" in table.read_text()
    table.write_text("edited")
    with pytest.raises(InputError, match=table.name):
        run("report", "--export", "paper")
    assert table.read_text() == "edited"


def test_compare_says_when_it_leaves_pairs_out(store, monkeypatch):
    monkeypatch.setattr("harness.analysis.comparison.MOST_PAIRED", 2)
    some, every = (run("compare", "--format", "json", *more) for more in ([], ["--all-pairs"]))
    assert "--all-pairs" in some.stderr and not every.stderr
    assert json.loads(some.stdout) == json.loads(every.stdout)[:2]


def test_a_place_that_cannot_be_written_is_an_input_error(store, workdir):
    (workdir / "file").touch()
    with pytest.raises(InputError, match="Cannot write the report"):
        run("report", "--out", "file/page.html")
