import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from support.runs import command, mlflow_runs, start

pytestmark = pytest.mark.usefixtures("workdir")
KINDS = ("dataset", "patcher", "model", "baseline")
ROOT = Path(__file__).parents[2]


def test_each_kind_goes_from_new_through_check_to_mlflow():
    plugins = []
    for kind in KINDS:
        assert command("new", kind, f"my-{kind}").code == 0
        file = Path(f"my-{kind}.py")
        code = [line.strip() for line in file.read_text().splitlines()]
        assert len([line for line in code if line and not line.startswith(('"""', "#"))]) <= 25
        checked = command("check", file)
        assert checked.code == 0, checked.out
        plugins += ["--plugin", file]
    axes = ["--data", "my-dataset", "--patcher", "my-patcher:size=16"]
    methods = ["--method", "my-model", "--method", "my-baseline"]
    assert command("run", *plugins, *axes, *methods, "--repeats", 1, "--folds", 2).code == 0
    names = " ".join(name for experiment, name, _ in mlflow_runs() if experiment == "harness")
    assert all(f"my-{kind}" in names for kind in KINDS)


def test_check_exits_1_and_says_how_to_fix_it():
    command("new", "patcher", "mine")
    Path("mine.py").write_text(Path("mine.py").read_text().replace("room + 1", "room + 999"))
    checked = command("check", "mine.py")
    assert checked.code == 1
    assert "keep top within" in checked.out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("patch x", "Did you mean 'patcher'"),
        ("model ../x", "cannot be a name"),
        ("model age-cnn", "taken"),
    ],
)
def test_new_refuses(words, cause):
    refused = command("new", *words.split())
    assert refused.code == 2
    assert cause in refused.err


def test_new_overwrites_nothing():
    Path("mine.py").write_text("precious")
    assert command("new", "model", "mine").code == 2
    assert Path("mine.py").read_text() == "precious"


def pip(*words, python=sys.executable):
    subprocess.run([python, "-m", "pip", "-q", *map(str, words)], check=True, capture_output=True)


@pytest.mark.acceptance
def test_an_installed_package_joins_full_by_itself():
    assert command("new", "patcher", "stranger", "--package").code == 0
    pip("install", "--no-build-isolation", "--target", "site-packages", "./stranger")
    env = os.environ | {"PYTHONPATH": str(Path("site-packages").absolute())}
    small = "sim-ageing:people=5,scans=1"
    plan = start(
        "run", "--grid", "full", "--data", small, "--dry-run", env=env, stdout=subprocess.PIPE
    )
    assert "stranger" in plan.communicate()[0].partition("Skipped:")[0]
    assert plan.returncode == 0
    subprocess.run([sys.executable, "-m", "pytest", "-q", "stranger"], env=env, check=True)


@pytest.mark.acceptance
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_quick_runs_from_an_installation_outside_the_checkout(workdir, origin):
    """The new environment borrows this one's libraries, but not its editable link."""
    subprocess.run(["git", "clone", "-q", ROOT, "clone"], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    [site] = Path("env").glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    source = f"git+{(workdir / 'clone').as_uri()}"
    if origin == "wheel":
        pip("wheel", "--no-deps", "--no-build-isolation", "./clone")
        [source] = workdir.glob("*.whl")
    options = ("--no-deps", "--no-build-isolation", "--ignore-installed")
    pip("install", *options, source, python="env/bin/python")
    shutil.rmtree("clone")
    Path("empty").mkdir()
    Path("own/plugins").mkdir(parents=True)
    Path("own/plugins/__init__.py").write_text("raise RuntimeError('not a harness plugin')")
    for folder in ("empty", "own"):
        subprocess.run(
            [workdir / "env/bin/harness", "run", "--grid", "quick"], cwd=folder, check=True
        )
        assert Path(folder, "mlflow.db").exists()
