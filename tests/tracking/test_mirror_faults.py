"""Kills, rivals, and stores that vanish or do not answer."""

import itertools
import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest
from mlflow import MlflowClient

from harness.protocols.hold_out import HoldOut
from harness.store.results import Store
from harness.tracking.mirror import Mirror
from harness.tracking.server import free_port, serving
from harness.tracking.settings import Tracking, load_tracking
from harness.tracking.sync import Sync
from support.results import make_result, put_result
from support.runs import mlflow_runs
from support.tracking import assert_mirrored, client, cut, deliver, files, folds, runs

DELIVER = "from support.tracking import deliver; assert deliver() is None"
KILL_IN_SECOND_RESULT = """
import itertools, os, signal
from mlflow import MlflowClient as C
count, end = itertools.count(1), C.set_terminated
C.set_terminated = lambda *a: end(*a) if next(count) < 9 else os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def results(workdir):
    made = [make_result(method, 0.8, repeats=1) for method in "ab"]
    for result in made:
        put_result(Store(), result)
    # A mirror sets defaults for MLflow in the environment.
    with patch.dict(os.environ):
        yield made


def python(code):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    return subprocess.Popen([sys.executable, "-c", code], env=environment)


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_kill_in_mid_delivery_is_made_good(results):
    assert python(KILL_IN_SECOND_RESULT + DELIVER).wait() == -signal.SIGKILL
    assert [run.info.status for run in folds()].count("RUNNING") == 1
    assert deliver() is None
    assert_mirrored(*results)


def test_the_client_may_be_cut_off_after_any_write(workdir, monkeypatch):
    left = [0]

    def fragile(write):
        def call(*args, **options):
            answer = write(*args, **options)
            left[0] -= 1
            if left[0] == 0:
                raise ConnectionError("cut off")
            return answer

        return call

    for name in "create_run", "log_batch", "log_inputs", "log_artifacts", "set_terminated":
        monkeypatch.setattr(MlflowClient, name, fragile(getattr(MlflowClient, name)))
    whole = make_result("a", 0.8, repeats=1)
    protocol = HoldOut(repeats=whole.setup.protocol.repeats).record()
    setup = whole.setup.model_copy(update={"protocol": protocol})
    result = replace(whole, setup=setup, folds=whole.folds[:1])
    put_result(Store(), result)
    for writes in itertools.count(1):
        left[0] = writes
        deliver()
        if left[0] > 0:
            break
        assert deliver() is None
        assert_mirrored(result)
        assert "accuracy" in runs()[0].data.metrics and "confusion.png" in files(runs()[0])
        for run in runs() + folds():
            client().delete_run(run.info.run_id)
    assert writes > 10


def test_mlflow_is_not_imported_when_nothing_is_new(results):
    deliver()
    assert python(f"{DELIVER}; import sys; assert 'mlflow' not in sys.modules").wait() == 0


@pytest.mark.acceptance
def test_two_processes_deliver_each_fold_once(results):
    results += [make_result(method, 0.8, repeats=1) for method in "cdef"]
    for result in results:
        put_result(Store(), result)
    assert [process.wait() for process in [python(DELIVER), python(DELIVER)]] == [0, 0]
    assert_mirrored(*results)


def test_folds_arrive_while_the_mirror_is_open(workdir, monkeypatch):
    monkeypatch.setattr("harness.tracking.mirror.PAUSE_SECONDS", 0.01)
    store, result = Store(), make_result("a", 0.8, repeats=1)
    with Mirror(store, load_tracking()) as mirror:
        until(lambda: mirror.experiment_id)
        put_result(store, cut(result, 2))
        mirror.update(result.setup.key)
        until(lambda: runs() and "harness.stamp" in runs()[0].data.tags)
        assert len(folds()) == 2
        (draft,) = runs()
        assert (draft.info.status, draft.data.tags["folds_done"]) == ("SCHEDULED", "2")
        assert "confusion.png" not in files(draft)
    assert runs()[0].info.status == "KILLED" and "confusion.png" in files(runs()[0])


def test_a_deleted_store_is_filled_again(results):
    deliver()
    Path("mlflow.db").unlink()
    assert deliver() is None
    assert_mirrored(*results)
    shutil.rmtree("mlruns")
    assert deliver() is None
    assert_mirrored(*results)
    assert all("predictions.csv" in files(run) for run in runs() + folds())


def test_a_copied_folder_leaves_its_original_alone(results, tmp_path_factory, monkeypatch):
    deliver()
    client().set_tag(runs()[0].info.run_id, "mine", "looks good")
    theirs = client().create_run(runs()[0].info.experiment_id).info.run_id
    # MLflow now holds the only copy of this result.
    shutil.rmtree(Store().root / results[1].setup.key)
    original = Path.cwd()
    before = {path: path.stat().st_mtime_ns for path in original.rglob("*")}
    copy = tmp_path_factory.mktemp("elsewhere") / "a copy é#1"
    monkeypatch.chdir(shutil.copytree(original, copy))
    results[0] = make_result("a", 0.8, repeats=2)
    put_result(Store(), replace(results[0], folds=results[0].folds[5:]))
    assert deliver() is None
    assert_mirrored(*results)
    assert f"/{runs()[0].info.experiment_id}/runs/" in folds()[0].data.tags["mlflow.note.content"]
    assert runs()[0].data.tags["mine"] == "looks good"
    assert client().get_run(theirs).info.lifecycle_stage == "active"
    assert len(mlflow_runs()) == (1 + 10) + (1 + 5) + 1
    for run in runs() + folds():
        assert "predictions.csv" in files(run) and copy.as_uri() in run.info.artifact_uri
    assert {path: path.stat().st_mtime_ns for path in original.rglob("*")} == before


def test_a_file_that_is_no_store_is_left_alone(results):
    Path("mlflow.db").write_text("someone's notes " * 99)
    assert "not a database" in deliver()
    assert Path("mlflow.db").read_text() == "someone's notes " * 99


def test_runs_of_a_newer_layout_are_left_alone(results):
    deliver()
    client().set_tag(runs()[0].info.run_id, "harness.layout", "99")
    assert "upgrade" in deliver()
    assert runs()[0].data.tags["harness.layout"] == "99"


@pytest.mark.parametrize(("listens", "cause"), [(False, "be reached"), (True, "not answer")])
def test_a_dead_server_gives_one_sentence_without_credentials(
    results, capfd, caplog, listens, cause
):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "mlflow")
    os.environ["MLFLOW_HTTP_REQUEST_TIMEOUT"] = "1"
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        place = f"127.0.0.1:{server.getsockname()[1]}"
        os.environ["MLFLOW_TRACKING_URI"] = f"http://ann:hunter2@{place}"
        sentence = deliver()
    assert cause in sentence and f"http://{place}" in sentence and "next run" in sentence
    assert "hunter2" not in "".join([sentence, caplog.text, *capfd.readouterr()])


def test_an_interrupt_does_not_wait_for_a_stuck_store(results, monkeypatch):
    stuck, release = threading.Event(), threading.Event()
    monkeypatch.setattr(Sync, "run", lambda *_: (stuck.set(), release.wait()))
    with pytest.raises(KeyboardInterrupt), Mirror(Store(), load_tracking()) as mirror:
        assert stuck.wait(120)
        raise KeyboardInterrupt
    assert "interrupted" in mirror.close()
    release.set()


@pytest.mark.acceptance
def test_a_server_goes_away_and_comes_back(results, capfd):
    store, port, late = Store(), free_port(0), make_result("c", 0.8, repeats=1)
    address = f"http://ann:hunter2@127.0.0.1:{port}"
    database, tracking = (
        Tracking(tracking_uri="sqlite:///served.db"),
        Tracking(tracking_uri=address),
    )
    Path("report.html").write_text("<p>ranking")
    with Mirror(store, tracking) as early:
        assert "cannot be reached" in early.close()
    with serving(database, port):
        mirror = Mirror(store, tracking).__enter__()
        until(lambda: mirror.experiment_id and len(folds(address)) >= 3)
    put_result(store, late)
    mirror.update(late.setup.key)
    mirror.attach(Path("report.html"), [late.setup.key])
    assert "next run delivers" in mirror.close()
    with serving(database, port):
        with Mirror(store, tracking) as mirror:
            assert mirror.close() is None
        assert_mirrored(*results, late, address=address)
        listed = client(address).list_artifacts(runs(address=address)[-1].info.run_id)
        assert {"harness-report.html", "predictions.csv"} <= {file.path for file in listed}
    assert "hunter2" not in "".join(capfd.readouterr())
