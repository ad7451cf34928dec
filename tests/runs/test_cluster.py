"""A real Dask scheduler with two worker processes, on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from support.runs import DEBUG, command, fits, mlflow_runs, scores, wait_until, write_images

RUN = ("run", "--plugin", "mine.py", "--data", "scans", "--patcher", "tiles:size=64")


@pytest.fixture
def cluster(workdir):
    elsewhere = workdir / "node"
    elsewhere.mkdir()

    def dask(*words):
        common = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *words, *common, "--scheduler-file", "scheduler.json"],
            cwd=elsewhere,
            env=os.environ | {"DEBUG_FITS": str(workdir / "fits.log")},
            stderr=subprocess.DEVNULL,
        )

    worker = ("worker", "--no-nanny", "--nthreads", "1", "--local-directory", str(elsewhere))
    processes = [dask("scheduler", "--port", "0"), dask(*worker), dask(*worker)]
    try:
        file = elsewhere / "scheduler.json"
        wait_until(lambda: file.exists() and file.read_text().strip().endswith("}"))
        yield json.loads(file.read_text())["address"]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_scores_equal_the_local_runs_though_a_worker_is_killed(cluster, monkeypatch):
    write_images("scans")
    files = {"mine.py": "import travelling\n" + DEBUG.read_text(), "travelling.py": "VALUE = 1"}
    for name, text in files.items():
        Path(name).write_text(text)
    words = (*RUN, "--method", "debug:seconds=0.2", "--method", "brightness", "--repeats", 2)

    def interfere():
        # Without the client's files, a worker has only the copies that travel with each job.
        wait_until(lambda: Path(".harness/results").exists())
        for name in files:
            Path(name).unlink()
        wait_until(lambda: len(fits()) >= 3)
        psutil.Process(fits()[-1]).parent().kill()

    killer = threading.Thread(target=interfere)
    killer.start()
    done = command(*words, "--cluster", cluster)
    killer.join()
    assert done.code == 0, done.err
    assert len(fits()) > 10
    assert len(mlflow_runs()) == 22
    assert not list(Path("node").rglob("*.npz"))
    remote = scores()

    shutil.copytree("scans", "local/scans")
    monkeypatch.chdir("local")
    for name, text in files.items():
        Path(name).write_text(text)
    assert command(*words).code == 0
    assert remote == scores()


def test_an_unreachable_scheduler_is_a_clear_error(workdir):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        done = command("run", "--method", "majority", "--cluster", address)
    assert done.code == 2
    assert f"Cannot reach a Dask scheduler at {address}" in done.err
