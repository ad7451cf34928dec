"""A real Dask scheduler and workers, on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from harness.store.results import Store
from harness.workers.cluster import ClusterPool
from harness.workers.task import Task
from support import gpus, tasks
from support.runs import DEBUG, command, fits, mlflow_runs, scores, wait_until, write_images

TESTS = str(Path(__file__).parents[1])
RUN = ("run", "--plugin", "mine.py", "--data", "scans", "--patcher", "tiles:size=64")


@pytest.fixture
def cluster(workdir):
    """A scheduler's `address`, and `add_worker`, which returns the worker's process."""
    elsewhere, processes = workdir / "node", []
    elsewhere.mkdir()

    def dask(*words, **variables):
        common = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *words, *common, "--scheduler-file", "scheduler.json"],
            cwd=elsewhere,
            env=os.environ | {"DEBUG_FITS": str(workdir / "fits.log")} | variables,
            stderr=subprocess.DEVNULL,
        )
        processes.append(process)
        return process

    def add_worker(*words, **variables):
        return dask("worker", "--no-nanny", "--local-directory", elsewhere, *words, **variables)

    try:
        dask("scheduler", "--port", "0", PYTHONPATH=TESTS)
        file = elsewhere / "scheduler.json"
        wait_until(lambda: file.exists() and file.read_text().strip().endswith("}"))
        yield SimpleNamespace(
            address=json.loads(file.read_text())["address"], add_worker=add_worker
        )
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.acceptance
def test_scores_equal_the_local_runs_though_a_worker_is_killed(cluster, monkeypatch):
    for _ in range(2):
        cluster.add_worker("--nthreads", "1")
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
    done = command(*words, "--cluster", cluster.address)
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


def test_a_gpu_worker_is_shared_and_the_deadline_kills_its_tasks(cluster, workdir, monkeypatch):
    simulated = gpus.environment(workdir / "simulated", "16")
    simulated["PYTHONPATH"] += os.pathsep + TESTS
    cluster.add_worker("--nthreads", "3", "--resources", "GPU=1", **simulated)
    pid_files, now = [workdir / "first", workdir / "second"], time.monotonic
    quick = Task(tasks.visible_gpu, None, gpu=True)
    work = [*(Task(tasks.hang, file, gpu=True) for file in pid_files), quick]
    with ClusterPool(cluster.address) as pool:
        pool.wait_for_a_worker(with_gpu=True)
        assert 15e9 < pool.room("cuda") < 16e9
        ended = pool.run(work, now() + 1000)
        assert next(ended) == (quick, "16")
        wait_until(lambda: all(file.exists() and file.read_text() for file in pid_files))
        with monkeypatch.context() as patch:
            patch.setattr(
                "harness.workers.pool.time", SimpleNamespace(monotonic=lambda: now() + 1000)
            )
            assert list(ended) == []
        wait_until(lambda: not any(psutil.pid_exists(int(f.read_text())) for f in pid_files))
        assert list(pool.run([quick])) == [(quick, "16")]


def test_a_gpu_worker_that_joins_late_gets_the_networks(cluster, workdir):
    write_images("scans")
    Path("mine.py").write_text(gpus.PLUGIN)
    cluster.add_worker("--nthreads", "1")

    def join_once_a_fold_runs_on_the_cpu():
        wait_until(fits)
        simulated = gpus.environment(workdir / "simulated", "16")
        cluster.add_worker("--nthreads", "1", "--resources", "GPU=1", **simulated)

    joiner = threading.Thread(target=join_once_a_fold_runs_on_the_cpu)
    joiner.start()
    words = ("--method", "network:cpu_seconds=100", "--folds", 2, "--repeats", 1)
    done = command(*RUN, *words, "--cluster", cluster.address)
    joiner.join()
    assert done.code == 0, done.err
    [result] = Store().current()
    assert [fold.environment.get("gpu") for fold in result.folds] == ["a simulated GPU"] * 2
    assert not psutil.pid_exists(fits()[0])


def test_an_unreachable_scheduler_is_a_clear_error(workdir):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        done = command("run", "--method", "majority", "--cluster", address)
    assert done.code == 2
    assert f"Cannot reach a Dask scheduler at {address}" in done.err
