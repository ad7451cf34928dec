"""A method's display name changes what is shown, and nothing else."""

from pathlib import Path

import pytest

from harness.analysis.ranking import rankings
from harness.core.errors import InputError
from harness.planning.grid.display_name import split_display_name
from harness.planning.grid.expand import Expansion
from harness.planning.grid.request import Request
from harness.report.page import plots
from harness.store.results import Store
from support.results import make_result, put_result
from support.runs import DEBUG, command, fits, mlflow_runs, rows, write_images
from support.study import changed, network
from support.tracking import deliver


@pytest.mark.parametrize(
    ("written", "params", "name"),
    [
        ("lbp-svm:tune=false", {"tune": "false"}, None),
        ("lbp-svm:as=LBP + SVM", {}, "LBP + SVM"),
        ("lbp-svm:AS = 'Ojala, 2002', tune=false", {"tune": "false"}, "Ojala, 2002"),
        ("lbp-svm:tune=false,as=SVM (C=1, g=2)", {"tune": "false"}, "SVM (C=1, g=2)"),
        ("lbp-svm:as=", {}, ""),
        ({"name": "lbp-svm", "As": 2002}, {}, "2002"),
        ({"name": "lbp-svm:as=LBP", "tune": False}, {"tune": False}, "LBP"),
    ],
)
def test_how_a_name_is_written(written, params, name):
    [dataset] = Expansion(Request(data=["sim-printers"], method=[written])).datasets
    [method] = dataset.blocks[0].methods
    assert (method.params, method.display_name) == (params, name)


def test_names_that_are_refused():
    for written in "a:as=x,as=y", {"name": "a", "as": ["x", "y"]}:
        with pytest.raises(InputError, match="give 'as' once"):
            split_display_name(written)
    for request in Request(method=["*:as=x"]), Request(patcher=["tiles:as=x"]):
        with pytest.raises(InputError, match="only to a method that is named"):
            Expansion(request)


def test_a_sweep_shares_its_name_in_tables_and_figures():
    named = [(f"net:rate=1,depth={d}", "Ours") for d in (1, 2)] + [("a", "Theirs"), ("b", "Theirs")]
    results = [changed(network(label, 0.8), display_name=name) for label, name in named]
    (ranking,) = rankings([*results, make_result("svm", 0.7)])
    assert {entry.name for entry in ranking.entries} == {
        "Ours (depth=1)", "Ours (depth=2)", "Theirs (a)", "Theirs (b)", "svm",
    }  # fmt: skip
    for plot in plots(ranking):
        if plot.name in ("folds", "depth", "curves"):
            drawn = plot.render("svg", ranking)
            assert b"Ours" in drawn and b"net:" not in drawn


@pytest.mark.acceptance
def test_a_name_stays_until_another_is_given_and_reaches_mlflow(workdir):
    for given, shown in [(None, ""), ("Ours", "Ours | "), (None, "Ours | "), ("", "")]:
        result = make_result("net", 0.8, repeats=1)
        result = result if given is None else changed(result, display_name=given)
        if Store().current():
            Store().begin((result.setup, result.catalogue))
        else:
            put_result(Store(), result)
        assert deliver() is None
        names = [name for _, name, _ in mlflow_runs()]
        assert len(names) == 6 and names[0] == f"{shown}net | tiles | toy"
        assert names[1] == f"repeat 1 fold 1 | {names[0]}"


@pytest.mark.acceptance
def test_naming_a_finished_result_fits_nothing(workdir):
    options = ["--data", write_images("images"), "--plugin", DEBUG, "--folds", 2, "--repeats", 1]
    assert command("run", *options, "--method", "debug").code == 0
    [before], count = rows("results"), len(fits())
    Path("grid.yaml").write_text("blocks:\n  - methods: [debug, {name: debug, as: Spread}]")
    assert "Spread has" in command("run", *options, "--grid", "grid.yaml").out
    assert rows("results") == [before | {"display_name": "Spread"}] and len(fits()) == count
    assert "Spread" in Path("harness-report.html").read_text("utf-8")
    assert "Spread has" in command("compare", "--method", "Spread").out
