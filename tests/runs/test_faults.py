"""Things that go wrong in a long run, with real processes."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

import harness
from harness.store.results import Store
from support.runs import (
    DEBUG,
    command,
    fits,
    mlflow_runs,
    rows,
    scores,
    start,
    wait_until,
    write_images,
)  # fmt: skip

RUN = ("run", "--plugin", DEBUG, "--data", "scans", "--patcher", "tiles:size=64")
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@pytest.fixture(autouse=True)
def scans(workdir):
    return write_images("scans")


def workers_gone():
    def running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(running, fits()))


def assert_as_undisturbed(words, folds):
    found = scores()
    logged = mlflow_runs()
    assert len(found) == folds
    assert [status for *_, status in logged] == ["FINISHED"] * (folds + 1)
    assert len(set(logged)) == len(logged)
    shutil.copytree("scans", "undisturbed/scans")
    os.chdir("undisturbed")
    assert command(*words).code == 0
    assert found == scores()


def test_each_fault_costs_only_its_fold_and_is_retried():
    causes = {"raise": "on demand", "hang": "timed out", "crash": "SIGSEGV", "nan": "NaN"}
    methods = [word for fault in causes for word in ("--method", f"debug:fault={fault}")]
    words = (*RUN, *methods, "--repeats", 1, "--folds", 3, "--timeout", 6)
    assert command(*words).code == 1
    for result in Store().current():
        [failure] = result.failures
        assert causes[result.setup.method.params["fault"]] in failure.error
    assert [(r["folds_done"], r["complete"]) for r in rows("results")] == [(2, False)] * 4
    assert "FAILED" in {status for *_, status in mlflow_runs()}
    Path("mended").touch()
    assert command(*words).code == 0
    assert len(fits()) == 16
    assert [status for *_, status in mlflow_runs()] == ["FINISHED"] * 16


def test_the_api_raises_when_a_fold_fails_and_keeps_the_rest():
    with pytest.raises(harness.FoldsFailed, match="on demand") as raised:
        harness.run(data="scans", plugin=DEBUG, method="debug:fault=raise", repeats=1, quiet=True)
    assert raised.value.results["folds_done"].tolist() == [4]


def test_a_broken_plugin_fails_only_the_grids_that_want_it():
    Path("bad.py").write_text("import absent\ndef harness_patchers(): ...")
    words = ("run", "--data", "scans", "--plugin", "bad.py", "--method", "majority", "--dry-run")
    assert command(*words).code == 0
    wanting = command(*words, "--patcher", "*")
    assert wanting.code == 1
    assert "absent" in wanting.err


def test_workers_that_exceed_the_memory_together_run_one_at_a_time():
    # Long enough for the two fits to overlap, also when the workers start seconds apart.
    greedy = ("--method", "debug:megabytes=900,seconds=4", "--repeats", 1, "--folds", 2)
    assert command(*RUN, *greedy, "--jobs", 2, "--memory", 1.5).code == 0
    assert len(fits()) == 3
    too_large = command(*RUN, *greedy, "--seed", 1, "--memory", 0.8)
    assert too_large.code == 1
    assert "0.8 GB of memory" in too_large.err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_a_stopped_run_leaves_no_worker_and_resumes(stop):
    words = (*RUN, "--method", "debug:fault=hang", "--repeats", 2, "--folds", 3, "--jobs", 2)
    process = start(*words, **QUIET)
    wait_until(lambda: len(scores()) >= 2)
    process.send_signal(stop)
    assert process.wait(30) == (130 if stop == signal.SIGINT else -9)
    wait_until(workers_gone, 30)
    assert not rows("results")[0]["complete"]
    assert "incomplete" in command("results").out.lower()
    Path("mended").touch()
    assert command(*words).code == 0
    Path("undisturbed").mkdir()
    Path("undisturbed/mended").touch()
    assert_as_undisturbed(words, 6)


@pytest.mark.acceptance
def test_twenty_kills_at_random_moments_lose_and_duplicate_nothing():
    words = (*RUN, "--method", "debug:seconds=0.3", "--repeats", 50)
    rng, kept = random.Random(0), {}
    for kill in range(20):
        process = start(*words, **QUIET)
        if kill % 2:
            # Between two folds, however long this machine takes to start.
            wait_until(lambda done=kept: len(scores()) > len(done))
        time.sleep(rng.uniform(0, 1 if kill % 2 else 5))
        assert process.poll() is None
        process.kill()
        process.wait()
        before, kept = kept, scores()
        assert before.items() <= kept.items()
    assert kept
    wait_until(workers_gone)
    assert command(*words).code == 0
    assert_as_undisturbed(words, 250)


@pytest.mark.acceptance
def test_two_runs_in_one_folder():
    words = (*RUN, "--method", "debug:seconds=0.2", "--repeats", 2)
    processes = [start(*words, **QUIET) for _ in range(2)]
    assert [process.wait(180) for process in processes] == [0, 0]
    assert_as_undisturbed(words, 10)


@pytest.mark.parametrize(
    ("room", "folds"), [(600, 5), pytest.param(20_000, 10, marks=pytest.mark.acceptance)]
)
def test_a_full_disk_stops_the_run_and_loses_nothing(room, folds):
    """A limit on the size of files makes writes fail midway, as a full disk does.

    The smaller limit holds no fold. The larger holds every fold, but not the report.
    """
    words = (*RUN, "--method", "debug", "--repeats", 1)
    assert command(*words).code == 0
    before = scores()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    more = (*words, "--repeats", 2)
    process = start(*more, preexec_fn=limit, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    printed = process.communicate(timeout=180)[0]
    assert process.returncode == 1
    assert "File too large" in printed and "Finished folds are kept" in printed
    assert "Traceback (" not in printed
    assert before.items() <= scores().items()
    assert len(scores()) == folds
    assert command(*more).code == 0
    assert_as_undisturbed(more, 10)
