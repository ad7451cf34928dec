"""The two studies' grids, and the networks at the papers' sizes."""

from pathlib import Path

import pytest

import harness
from harness.commands.resources import Resources
from harness.planning.grid.request import Request
from harness.planning.planner import Planner
from harness.store.results import Store
from support.runs import mlflow_runs

pytestmark = [pytest.mark.acceptance, pytest.mark.usefixtures("workdir")]


def plan(grid, data):
    store = Store()
    with Resources(memory=16).local_pool(store) as pool:
        return Planner(Request(grid, [data]), store, pool).plan().configurations


@pytest.mark.parametrize(
    "grid",
    ["dating-paper", "dating-paper-long", "printer-paper-scanned", "printer-paper-microscopic"],
)
def test_a_paper_grid_runs_on_the_simulators(grid):
    table = harness.run(grid, repeats=1)
    assert table.complete.all()
    assert len(mlflow_runs()) == len(table) + table.folds_done.sum()


def test_the_dating_grid_has_the_papers_counts():
    scans = "sim-ageing:people=41,scans=4,height=1280,width=1280"
    configurations = plan("dating-paper", scans)
    assert [len(each.splits) for each in configurations] == [25] * 31
    assert {(each.workload.height, each.workload.width) for each in configurations} == {(128, 128)}
    for split in configurations[0].splits:
        counts = [len(side) for side in (split.train, split.validation, split.test)]
        # A person has 8 scans, and both divisions round to whole people.
        assert sum(counts) == 328
        assert counts == pytest.approx([210, 52, 66], abs=12)


@pytest.mark.parametrize(("grid", "methods"), [("scanned", 5), ("microscopic", 6)])
def test_the_printer_grids_have_the_papers_counts(grid, methods):
    configurations = plan(f"printer-paper-{grid}", "sim-printers:pages=24,crops=40")
    found = [
        (c.workload.train_samples, c.workload.test_samples, len(c.splits)) for c in configurations
    ]
    assert found == [(6000, 3600, 10)] * methods


def test_one_fold_of_ten_branches_at_128_px_trains():
    Path("grid.yaml").write_text(
        "data: sim-ageing:people=8,scans=2,height=1280,width=1280\n"
        "protocol: {kind: hold-out, train: 11, test: 4, repeats: 1}\n"
        "blocks: [{patchers: crop-ten, methods: age-cnn}]"
    )
    harness.run("grid.yaml")
    [result] = Store().current()
    loss = result.folds[0].log.curves["loss"]
    assert result.setup.patcher.params["size"] == 128
    assert loss[-1] < loss[0] / 2


def test_five_branches_at_128_px_run_on_real_cameras(real_data):
    options = {"patcher": "crop-five", "method": "age-cnn:epochs=2", "folds": 2, "repeats": 1}
    assert harness.run(data=real_data / "cameras", **options).complete.all()
