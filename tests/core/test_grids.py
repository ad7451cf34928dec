import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml

from harness.commands.resources import Resources
from harness.core.errors import InputError
from harness.planning.grid.request import Request
from harness.planning.grid.schema import BUILTIN
from harness.planning.grid.spec import component_specs, label_of
from harness.planning.planner import Planner
from harness.registry.registry import Registry
from harness.store.results import Store
from support.runs import command


def labels(spec, axis="patcher"):
    return [label_of(spec.build()) for spec in component_specs(spec, axis, Registry())]


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    """Plans requests, with one cache for the module."""
    store = Store(tmp_path_factory.mktemp("home"))
    with Resources().local_pool(store) as pool:
        yield lambda *args, **options: Planner(Request(*args, **options), store, pool).plan()


def test_a_list_of_values_is_a_sweep():
    assert labels({"name": "tiles:cap=4", "size": [32, 64], "Stride": ["8", "16"]}) == [
        f"tiles:size={size},stride={stride},cap=4" for size in (32, 64) for stride in (8, 16)
    ]


def test_case_and_spaces_do_not_matter():
    assert labels(" Tiles : Size = 64 , ") == ["tiles:size=64"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("tilse", "Did you mean 'tiles'"),
        ("tiles:sise=3", "Did you mean 'size'"),
        ("tiles:size=big", "size=big"),
        ("tiles:size=0", "greater than or equal to 1"),
        ("tiles:128", "key=value"),
        ("tiles:size=1,size=2", "exactly once"),
        ({"size": 3}, "needs a name"),
        ({"name": "tiles", **{key: list(range(1, 999)) for key in ("size", "cap")}}, "limit"),
    ],
)
def test_a_bad_component_is_refused_with_its_cause(spec, message):
    with pytest.raises(InputError, match=message):
        labels(spec)


@pytest.mark.parametrize("path", sorted(BUILTIN.glob("*.yaml")), ids=lambda path: path.stem)
def test_the_schema_accepts_the_built_in_grids(path):
    jsonschema.validate(yaml.safe_load(path.read_text()), json.loads(command("schema").out))


def test_the_schema_rejects_a_misspelt_key():
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"blocks": [{"method": "x"}]}, json.loads(command("schema").out))


def test_full_holds_every_registered_component(plan):
    full = plan("full")
    setups = [each.setup for each in full.configurations]
    used = {part.name for s in setups for part in (s.dataset, s.patcher, s.method)}
    # Without a network, pretrained weights are the one thing that it may lack.
    used |= {what.split(" | ")[-1] for what, why in full.skipped.items() if "Hugging Face" in why}
    assert used == {entry.cls.name for entry in Registry().entries.values()}
    assert all(str(s.protocol) == "5 x 5-fold" and s.simulated for s in setups)
    on_printers = {s.patcher.name for s in setups if s.dataset.name == "sim-printers"}
    assert on_printers == {"tiles", "crop-five", "characters", "whole"}


@pytest.mark.parametrize(
    ("grid", "configurations", "folds"),
    [
        ("dating-paper", 31, 25),
        ("dating-paper-long", 4, 5),
        ("printer-paper-scanned", 5, 3),
        ("printer-paper-microscopic", 12, 3),
    ],
)
def test_the_paper_grids_apply_to_the_simulators(plan, grid, configurations, folds):
    made = plan(grid)
    assert not made.skipped
    assert [len(each.splits) for each in made.configurations] == [folds] * configurations


def test_an_option_replaces_one_axis(plan):
    made = plan("quick", data=["sim-ageing"], patcher=["crop-five"], seed=4)
    assert {(c.setup.patcher.name, c.setup.seed) for c in made.configurations} == {
        ("crop-five", 4),
        ("whole", 4),
    }


def test_paths_in_a_grid_file_are_relative_to_it(plan, workdir):
    from support.runs import DEBUG, write_images

    write_images("study/scans")
    Path("study/mine.py").write_text(DEBUG.read_text())
    Path("study/grid.yaml").write_text(
        "data: scans\nplugins: [mine.py]\nprotocol: {folds: 3, grouped: no}\n"
        "blocks:\n  - methods:\n      - {name: debug, seconds: [0, 1e-3]}\n"
    )
    setups = [each.setup for each in plan("study/grid.yaml").configurations]
    assert [s.method.params["seconds"] for s in setups] == [0, 0.001]
    assert "ungrouped" in setups[0].grouping
    assert "UNGROUPED" in str(setups[0].protocol)


@pytest.mark.parametrize(
    ("protocol", "remedy"),
    [("{train: 20}", "kind: hold-out"), ("{kind: hold-out, folds: 3}", "k-fold")],
)
def test_another_protocols_setting_is_refused(workdir, protocol, remedy):
    Path("grid.yaml").write_text(f"protocol: {protocol}\nblocks: [{{methods: majority}}]")
    with pytest.raises(InputError, match=remedy):
        Request("grid.yaml").amended_grid()


def test_numpy_integers_are_options_like_any_other():
    request = Request(seed=np.int64(3), repeats=np.int64(2), order=["a", "b"])
    grid, _ = request.amended_grid()
    assert (grid.seed, grid.chosen_protocol().repeats) == (3, 2)
    assert request.command() == "harness run --repeats 2 --seed 3 --order a,b"
