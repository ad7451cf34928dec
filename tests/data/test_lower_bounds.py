"""The oldest libraries that pyproject.toml allows install together, read images and run a grid."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.acceptance
@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="old wheels need the oldest Python")
def test_the_lowest_declared_versions_work(workdir):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert all(">=" in requirement for requirement in declared)
    lowest = [requirement.replace(">=", "==") for requirement in declared]
    # A copy, since building writes into the source folder.
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "ml*s", "*.db")
    source = shutil.copytree(ROOT, workdir / "source", ignore=ignored)
    tools = workdir / "venv/bin"
    subprocess.run([sys.executable, "-m", "venv", tools.parent], check=True)
    install = [tools / "pip", "install", "--quiet", "--no-compile", "--only-binary", ":all:"]
    for_tests = ["pytest", "hypothesis", "opencv-python-headless"]
    subprocess.run([*install, *lowest, *for_tests, source], check=True)
    tests = source / "tests/data"
    chosen = [tests / "test_decode.py", tests / "test_related.py::test_overlapping_crops_join"]
    subprocess.run([tools / "pytest", "-q", *chosen], check=True)
    subprocess.run([tools / "harness", "run", "--grid", "quick"], check=True)
