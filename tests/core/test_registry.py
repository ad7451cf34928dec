import ast
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.registry.registry import Registry, validate
from harness.registry.shipping import Code
from support.runs import DEBUG, command, rows

HELPED = DEBUG.read_text().replace("def fit(self, train, context):", (
    "def fit(self, train, context):\n        import helping"
))  # fmt: skip


def code_of(path):
    return Code.of(Registry([Path(path)]).named("debug", "method")[0].cls).digest


def test_every_built_in_loads_and_says_what_it_is():
    listed = rows("list")
    assert {row["kind"] for row in listed} == {"dataset", "patcher", "model", "baseline"}
    assert all(row["summary"] and row["error"] is None for row in listed)
    for row in listed:
        assert all(p.get("meaning", "none") for p in rows("list", row["name"])), row["name"]


def test_one_components_page_has_its_parameters_and_defaults():
    shown = command("list", "tiles").out
    assert "regular grid" in shown
    assert [line.split()[:2] for line in shown.splitlines() if line.startswith("cap")] == [
        ["cap", "32"]
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("import not_installed\n" + DEBUG.read_text(), "not_installed"),
        (DEBUG.read_text() + "def (", "SyntaxError"),
        (DEBUG.read_text().replace("def score", "def scores"), "must define score"),
        (DEBUG.read_text().replace("harness_baselines", "harness_baseline"), "unknown hook"),
        (DEBUG.read_text().replace("@harness.hookimpl", ""), "hookimpl"),
    ],
    ids=["import", "syntax", "abstract", "misspelt hook", "no hook"],
)
def test_a_broken_plugin_stays_listed_with_its_error(workdir, text, cause):
    Path("mine.py").write_text(text)
    [row] = [row for row in rows("list", "--plugin", "mine.py") if row["error"]]
    assert row["name"] == "debug"
    assert cause in row["error"]
    refused = command("run", "--plugin", "mine.py", "--method", "debug")
    assert refused.code == 2
    assert cause in refused.err


def test_a_duplicate_name_is_refused_with_both_sources(workdir):
    Path("mine.py").write_text(DEBUG.read_text().replace('"debug"', '"lbp-svm"'))
    refused = command("list", "--plugin", "mine.py")
    assert refused.code == 2
    assert "mine.py" in refused.err
    assert "harness_plugins.baselines.lbp_svm" in refused.err


def test_the_digest_follows_helpers_of_helpers_and_nothing_else(workdir, monkeypatch):
    monkeypatch.syspath_prepend(workdir)
    Path("mine.py").write_text(HELPED)
    Path("helping.py").write_text("from deeper import VALUE")
    Path("deeper.py").write_text("VALUE = 1")
    first = code_of("mine.py")
    Path("unrelated.py").write_text("VALUE = 3")
    assert code_of("mine.py") == first
    Path("deeper.py").write_text("VALUE = 2")
    assert code_of("mine.py") != first


def test_the_digest_of_a_class_without_a_file_covers_the_values_that_it_uses():
    def make(weights):
        class Local(harness.FeatureBaseline):
            name = "local"

            def extract(self, patches):
                return patches.mean(axis=1) * weights

        return Code.of(Local).digest

    assert make(np.ones(3)) == make(np.ones(3)) != make(np.zeros(3))


def test_the_core_names_no_plugin():
    ordinary_words = {"whole", "brightness", "column", "line"}
    names = {entry.cls.name for entry in Registry().entries.values()} - ordinary_words
    for path in Path(harness.__file__).parent.rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_text()))
        texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
        assert not texts & {*names, "svm"}, path


@pytest.mark.parametrize("base", [harness.Method, harness.FeatureBaseline])
def test_usual_names_of_parameters_hide_no_hook(base):
    assert [name for name in ("threshold", "embed", "embedding") if hasattr(base, name)] == []


def test_a_plugins_own_parameter_is_not_taken_for_degraded_copies():
    class Flipping(harness.FeatureBaseline):
        name = "flipping"
        augmentation: str = "flips"

        def extract(self, patches):
            return patches.mean(axis=1)

    class Clashing(Flipping):
        augment: bool = False

    assert Flipping().augmented_with() is None
    assert Flipping(augment="jpeg").augmented_with() == "jpeg"
    validate(Clashing, "method")
    own = Clashing(augment=True)
    assert (own.augment, own.augmented_with()) == (True, None)
    both = Clashing(**Clashing(augment=True, degraded_copies="jpeg").model_dump())
    assert (both.augment, both.augmented_with()) == (True, "jpeg")
    tuned = harness.tune(Clashing, augment=[False, True])
    assert [each.augment for each in tuned.candidates()] == [False, True]

    class Later(Flipping):
        pass

    assert Later(augment="jpeg").augmented_with() == "jpeg"
