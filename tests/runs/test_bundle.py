"""A study goes on from its bundle, with the same pixels at another path."""

import csv
import hashlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.analysis.ranking import rankings
from harness.planning.grid.request import Request
from harness.store.results import Store
from support.runs import (
    DEBUG,
    command,
    fits,
    mlflow_runs,
    rows,
    save,
    scores,
    store_plan,
    write_images,
)

PLUGIN = """
import pydantic
from study_helper import Debug

import harness


class Offset(Debug):
    name = "offset"
    table: pydantic.FilePath


@harness.hookimpl
def harness_baselines():
    return [Debug, Offset]
"""


def succeeds(*words):
    done = command(*words)
    assert done.code == 0, done.err
    return done


def unpacked(archive, folder, monkeypatch):
    shutil.unpack_archive(archive, folder)
    monkeypatch.chdir(folder)


@pytest.mark.acceptance
def test_a_colleague_resumes_and_extends_a_study(tmp_path, monkeypatch):
    ann, images = tmp_path / "ann", write_images(tmp_path / "ann-disk/scans", groups=4)
    (ann / "code").mkdir(parents=True)
    monkeypatch.chdir(ann)
    shutil.copy(DEBUG, "code/study_helper.py")
    Path("code/mine.py").write_text(PLUGIN)
    Path("code/table.txt").write_text("private")
    lines = [f"{path},{path.parts[-3]},{path.parts[-2]}" for path in images.rglob("*.png")]
    Path("list.csv").write_text("\n".join(["filename,scanner,page", *lines]))
    Path("code/study.yaml").write_text(
        f"data: {ann}/list.csv\nplugins: mine.py\nprotocol: {{folds: 2, repeats: 1}}\n"
        "degrade: jpeg:quality=75\n"
        "blocks: [{methods: [debug, {name: offset, table: table.txt, as: Ours}]}]"
    )
    succeeds("run", "--grid", ann / "code/study.yaml", "--jobs", 1)
    before, key = scores(), Store().current_keys()[0]
    audit = [{"check": "overall", "verdict": "pass", "passed": True, "detail": "by hand"}]
    Store().put_audit(key, audit, b"evidence map")
    succeeds("bundle", "--out", "study.zip")
    theirs = shutil.move(images, tmp_path / "elsewhere")
    shutil.move(ann, tmp_path / "gone")

    unpacked(tmp_path / "gone/study.zip", tmp_path / "bob", monkeypatch)
    files = [path for path in Path().rglob("*") if path.is_file()]
    for secret in str(tmp_path).encode(), b"evidence map", b"private":
        assert [path for path in files if secret in path.read_bytes()] == []
    for result in Store().current():
        assert not result.catalogue.preview.any()
    assert Store().result(key).audit.rows == audit
    assert "jpeg:quality=75" in Path("results.csv").read_text()
    index = json.loads(Path("harness-bundle.json").read_text())
    assert (index["format"], index["unresumable"]) == (1, [])
    first = next(csv.DictReader(Path("data/list/manifest.csv").read_text().splitlines()))
    assert first["file_sha256"] == hashlib.sha256((theirs / first["path"]).read_bytes()).hexdigest()
    assert "ln -s /path/to/yours data/list/images" in Path("README.md").read_text()

    Path("data/list/images").symlink_to(theirs)
    [table] = map(Path, index["files"])
    table.parent.mkdir()
    table.write_text("private")
    succeeds("run", "--grid", *index["grids"], "--jobs", 1)
    assert fits() == []
    assert sorted(scores().values()) == sorted(before.values())
    assert all(result.catalogue.preview.any() for result in Store().current())

    # Without the manifest, the folders give the same labels and groups.
    more = ("--data", theirs, "--method", "majority", "--method", "debug", "--jobs", 1)
    succeeds("run", "--grid", "study.yaml", *more)
    assert fits() == []
    assert [len(ranking.entries) for ranking in rankings(Store().current())] == [3]
    assert sum(not name.startswith("repeat") for _, name, _ in mlflow_runs()) == 3

    save(theirs / first["path"], np.zeros((208, 208), np.uint8))
    done = command("run", "--grid", "study.yaml")
    assert done.code == 2
    assert "other pixels" in done.err and done.err.strip().endswith(first["path"])


def test_several_datasets_labellings_and_a_test_set_keep_their_keys(workdir, monkeypatch):
    one = write_images(workdir / "one/scans", ("a_1", "a_2", "b_1"), groups=2)
    two = write_images(workdir / "two/scans", ("a_1", "a_2", "b_1"), groups=2, seed=1)
    (two / "SIMULATED.txt").touch()
    shared = {"method": [{"name": "majority"}], "folds": 2}
    keys = store_plan(data=[one, two], **shared)
    keys |= store_plan(data=[one], label_by="^(.)_./", group_by=r"page\d", **shared)
    keys |= store_plan(data=[one], test_data=str(two), channel="red", **shared)
    assert len(keys) == 4
    archive = harness.bundle("study.tar.gz")

    unpacked(archive.absolute(), workdir / "other", monkeypatch)
    assert set(Store().current_keys()) == keys
    assert not any(result.catalogue.preview.any() for result in Store().current())
    assert str(workdir) not in Path("results.csv").read_text()
    index = json.loads(Path("harness-bundle.json").read_text())
    for link, folder in zip(index["image_folders"], [one, two], strict=True):
        Path(link).symlink_to(folder)
    assert set().union(*(store_plan(grid=grid) for grid in index["grids"])) == keys
    assert set(Store().current_keys()) == keys


def test_what_cannot_be_resumed_is_named_and_a_users_file_is_kept(workdir, monkeypatch):
    with pytest.raises(harness.InputError, match="no results"):
        harness.bundle("study.zip")
    plugin, data = Path(shutil.copy(DEBUG, "mine.py")), write_images("scans", groups=2)
    store_plan(data=[data], method=["debug", "majority"], plugin=[plugin], folds=2)
    with pytest.raises(harness.InputError, match="harness did not write it"):
        harness.bundle(plugin)
    plugin.write_text(plugin.read_text().replace("0.01", "0.02"))
    with pytest.warns(UserWarning, match=r"cannot resume.*\n.*\| debug: .*changed[^\n]*$"):
        harness.bundle("study.zip")
    shutil.rmtree(data)
    for name in 2 * ["study.zip", "study.tgz"]:
        with pytest.warns(UserWarning, match="majority: There is no folder"):
            harness.bundle(name)
    unpacked(workdir / "study.zip", workdir / "other", monkeypatch)
    assert len(rows("results")) == Path("README.md").read_text().count("There is no folder") == 2


def test_a_command_reads_back_as_its_request():
    request = Request("my grid.yaml", data=["--a", "b"], order=["x", "y"], label_by="^(.)'|$")
    request = replace(request, method=[{"name": "m", "size": [1, 2]}, "n:k=1,l=2"])
    assert Request.of_command(request.command()) == request
