"""Small simulated datasets on disk, the installed command, and what a run leaves behind."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from PIL import Image

from harness.store.results import Store

DEBUG = Path(__file__).with_name("debug_plugin.py")
HARNESS = Path(sys.executable).with_name("harness")


def write_images(folder, classes=("a", "b"), groups=6, side=208, seed=0):
    """Noise that is stronger in each later class, as CLASS/pageN/scan.png."""
    rng = np.random.default_rng(seed)
    for level, label in enumerate(classes):
        for group in range(groups):
            noise = rng.normal(128, 3 + level, (side, side))
            save(Path(folder, label, f"page{group}", "scan.png"), noise.astype(np.uint8))
    return Path(folder)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)


def command(*words):
    """The command line, in this process: it saves each test the imports."""
    from harness.cli.main import main

    out, err, code = StringIO(), StringIO(), 0
    with (
        patch("sys.argv", ["harness", *map(str, words)]),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
    return SimpleNamespace(code=code, out=out.getvalue(), err=err.getvalue())


def rows(*words):
    done = command(*words, "--format", "json")
    assert done.code == 0, done.err
    return json.loads(done.out)


def store_plan(**options):
    """Store what a run would plan, without its folds, and return the keys."""
    from harness.commands.resources import Resources
    from harness.planning.grid.request import Request
    from harness.planning.planner import Planner

    store = Store()
    with Resources(1).local_pool(store) as pool:
        planned = Planner(Request(**options), store, pool).plan().configurations
    store.begin(*((each.setup, each.data.catalogue) for each in planned))
    return {each.setup.key for each in planned}


def start(*words, **options):
    """The installed command, as a process of its own."""
    return subprocess.Popen([HARNESS, *map(str, words)], text=True, **options)


def fits():
    """The process id of each fit that the debug plugin has begun."""
    log = Path("fits.log")
    return [int(line) for line in log.read_text().split()] if log.exists() else []


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def scores(folder="."):
    """Every stored score, by configuration and fold."""
    return {
        (r.setup.patcher.label, r.setup.method.label, f.repeat, f.fold): (
            f.tested.tolist(),
            f.scores.tolist(),
        )
        for r in Store(Path(folder, ".harness")).current()
        for f in r.folds
    }


def mlflow_runs():
    """(experiment, name, status) of every run, read from the database itself."""
    with closing(sqlite3.connect("mlflow.db")) as database:
        return database.execute(
            "select e.name, r.name, r.status from runs r join experiments e using (experiment_id) "
            "where r.lifecycle_stage = 'active' order by 1, 2"
        ).fetchall()
