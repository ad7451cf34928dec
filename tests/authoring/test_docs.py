"""The manual's examples run, and it leaves nothing out."""

import re
import runpy
import shlex
from collections import Counter
from dataclasses import fields
from pathlib import Path

import pytest

import harness
from harness.cli.main import COMMANDS
from harness.commands.resources import Resources
from harness.core.component import parameters_of
from harness.planning.grid.request import Request
from harness.planning.grid.schema import BUILTIN, Block, Grid, ProtocolSettings
from harness.registry.registry import Registry
from support.runs import command, rows

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[ROOT / "docs" / page], re.S)


def follow(commands):
    for line in "".join(commands).splitlines():
        done = command(*shlex.split(line)[1:])
        assert done.code == 0, done.out + done.err


@pytest.mark.acceptance
def test_the_tutorial_ends_in_a_conclusion_and_a_figure(workdir):
    follow(blocks("tutorial.md", "sh")[:-1])
    best, *_ = rows("results")
    assert best["method"] == "lbp-svm"
    assert any(pair["verdict"] == "better" for pair in rows("compare"))
    assert any(figure.read_bytes().startswith(b"%PDF") for figure in Path("paper").glob("*.pdf"))


@pytest.mark.acceptance
def test_the_tutorial_answers_a_reviewer(workdir):
    Path("reviewer.yaml").write_text(blocks("tutorial.md", "yaml")[0])
    follow(blocks("tutorial.md", "sh"))
    conditions = [row["condition"] for row in rows("results") if "3-fold" in row["protocol"]]
    assert Counter(conditions) == dict.fromkeys(
        [None, "jpeg:quality=95", "jpeg:quality=75", "groups=4"], 3
    )
    for answer in "robustness", "learning-curve", "tuning":
        assert {".pdf", ".tex"} <= {
            path.suffix for path in Path("paper").glob(f"*3-fold*{answer}*")
        }
    assert Path("study.zip").exists()


def test_the_plugin_tutorial(workdir):
    follow(blocks("plugins.md", "sh")[:1])
    [row] = rows("results")
    assert row["balanced_accuracy_low"] > row["chance"]


@pytest.mark.parametrize("example", blocks("plugins.md", "python"), ids=["kit", "method", "pytest"])
def test_the_references_examples_keep_the_contract(workdir, example):
    Path("example.py").write_text(example)
    if "hookimpl" in example:
        done = command("check", "example.py")
        assert done.code == 0, done.out + done.err
    else:
        test = runpy.run_path("example.py")["test_contract"]
        [check, *_] = test.pytestmark[0].args[1]
        test(check)


def test_the_python_example(workdir):
    Path("example.py").write_text(blocks("python.md", "python")[0])
    table = runpy.run_path("example.py", run_name="__main__")["table"]
    assert table["method"].tolist() == ["steps:tune=false", "majority"]


def test_the_grid_example(workdir):
    Path("grid.yaml").write_text(blocks("grids.md", "yaml")[0])
    assert "5 configurations" in command("run", "--grid", "grid.yaml", "--dry-run").out


def test_every_public_name_is_documented():
    words = set(re.findall(r"[\w-]+", " ".join(PAGES.values())))
    options = [f"--{f.name.replace('_', '-')}" for f in (*fields(Request), *fields(Resources))]
    keys = [key for model in (Grid, Block, ProtocolSettings) for key in model.model_fields]
    grids = [path.stem for path in BUILTIN.glob("*.yaml")]
    classes = [entry.cls for entry in Registry().entries.values()]
    parameters = [key for cls in classes for key in (cls.name, *parameters_of(cls))]
    assert {*harness.__all__, *COMMANDS, *options, *keys, *grids, *parameters} - words == set()


def test_links_between_pages_lead_somewhere():
    for path, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", text):
            file = (path.parent / target).resolve()
            assert file.exists(), (path, target)
            headings = re.findall(r"^#+ (.*)", PAGES.get(file, ""), re.M)
            anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
            assert anchor in ["", *anchors], (path, target, anchor)
