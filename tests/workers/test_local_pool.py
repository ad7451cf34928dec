"""The local pool, with real processes. Its GPU is simulated: the tasks never use it."""

import time

import psutil
import pytest

from harness.core.gpus import Gpus
from harness.store.cache import Cache
from harness.workers import local, process
from harness.workers.local import LocalPool
from harness.workers.task import Fault, Task
from support import tasks
from support.runs import wait_until


@pytest.fixture
def pool(tmp_path, monkeypatch):
    monkeypatch.setattr(local, "find_gpus", lambda: Gpus({"3": 16 * 10**9}))
    with LocalPool(Cache(tmp_path), jobs=2, memory=8 * 10**9) as pool:
        yield pool


def answer(pool, function, argument, **options):
    [(_, found)] = pool.run([Task(function, argument, **options)])
    return found


def test_the_next_task_can_be_chosen_from_the_answers_so_far(pool):
    answers, known_when_asked = [], []

    def choose():
        for _ in range(3):
            known_when_asked.append(len(answers))
            yield Task(tasks.sleep, 0)
            yield None
        yield None
        pytest.fail("None with nothing running must end the run")

    for _, found in pool.run(choose()):
        answers.append(found)
    assert known_when_asked == [0, 1, 2]
    assert len(answers) == 3


def test_the_deadline_kills_running_tasks_and_leaves_the_pool_usable(pool, tmp_path, monkeypatch):
    pid_file, quick = tmp_path / "pid", Task(tasks.sleep, 0)
    now, ended = time.monotonic, []
    for task, _ in pool.run([Task(tasks.hang, pid_file), quick], now() + 1000):
        ended.append(task)
        wait_until(lambda: pid_file.exists() and pid_file.read_text())
        monkeypatch.setattr(time, "monotonic", lambda: now() + 1000)
    assert ended == [quick]
    assert not psutil.pid_exists(int(pid_file.read_text()))
    assert list(pool.run([quick], deadline=time.monotonic())) == []
    assert psutil.pid_exists(answer(pool, tasks.sleep, 0))


def test_only_a_gpu_task_sees_the_gpu(pool):
    assert answer(pool, tasks.visible_gpu, None, gpu=True) == "3"
    assert answer(pool, tasks.visible_gpu, None) == ""


@pytest.mark.parametrize("gpu", [True, False])
def test_a_gpu_worker_is_not_reused_after_a_fault(pool, gpu):
    before = answer(pool, tasks.sleep, 0, gpu=gpu)
    fault = answer(pool, tasks.fail, "CUDA error: device-side assert triggered", gpu=gpu)
    assert isinstance(fault, Fault)
    assert "device-side assert" in fault.error
    assert (answer(pool, tasks.sleep, 0, gpu=gpu) != before) == gpu


def test_a_gpu_worker_is_retired_for_its_growth_and_not_for_its_size(pool, monkeypatch):
    monkeypatch.setattr(process, "IDLE_MEMORY", 30_000_000)
    large = answer(pool, tasks.keep_memory, 80, gpu=True)
    assert answer(pool, tasks.sleep, 0, gpu=True) == large
    assert answer(pool, tasks.keep_memory, 80, gpu=True) == large
    assert not psutil.pid_exists(large)
    assert not psutil.pid_exists(answer(pool, tasks.keep_memory, 80))


@pytest.mark.parametrize(
    ("message", "shared_after"),
    [
        ("CUDA out of memory. Tried to allocate 2.00 GiB", True),
        ("CUDA error: CUDA-capable device(s) is/are busy or unavailable", False),
    ],
)
def test_a_task_that_fails_on_a_shared_gpu_runs_again_alone(pool, tmp_path, message, shared_after):
    both = [Task(tasks.fail_beside_another, (tmp_path, message), gpu=True) for _ in range(2)]
    assert [type(found) for _, found in pool.run(both)] == [int, int]
    assert (tmp_path / "collided").exists()
    later = pool.run([Task(tasks.sleep, 0.1, gpu=True) for _ in range(2)])
    assert len({pid for _, pid in later}) == (2 if shared_after else 1)
