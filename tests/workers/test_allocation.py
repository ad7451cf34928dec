"""The allocator on simulated machines, with a simulated clock and no processes."""

import math
import random
from types import SimpleNamespace

import pytest

from harness.core.gpus import Gpus
from harness.workers import allocation as module
from harness.workers.allocation import LOOK_AHEAD, Allocator, Demand, Host
from harness.workers.process import CUDA_CONTEXT_MEMORY
from harness.workers.task import Task

GB = 10**9


def host(cores, gpus=(), memory=500):
    cards = {str(index): size * GB for index, size in enumerate(gpus)}
    return Host("host", cores, cores, memory * GB, lambda: Gpus(cards))


def cpu(seconds, threads=1, memory=0):
    return Task(print, None, threads, memory * GB, seconds=seconds)


def gpu(seconds, size):
    return Task(print, None, gpu=True, gpu_memory=size * GB - CUDA_CONTEXT_MEMORY, seconds=seconds)


@pytest.fixture
def simulate(monkeypatch):
    """Each task's allocation, when every task takes as long as its estimate."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(module, "time", clock)

    def end(allocation):
        return allocation.started + allocation.demand.task.seconds

    def run(tasks, *hosts, gpu_look_ahead=math.inf):
        allocator, running, started = Allocator(tasks, gpu_look_ahead), [], []
        clock.now = 0.0
        while True:
            new = list(allocator.start(hosts))
            running += new
            started += new
            if allocator.finished:
                return {each.demand.task: each for each in started}
            clock.now = min(map(end, running))
            for each in [each for each in running if end(each) <= clock.now]:
                running.remove(each)
                allocator.end(each)

    return run


def at_once(allocations):
    return sum(each.started == 0 for each in allocations.values())


@pytest.mark.parametrize(("cores", "expected"), [(16, 5), (3, 3)])
def test_a_gpu_runs_as_many_tasks_as_its_memory_and_the_cores_allow(simulate, cores, expected):
    assert at_once(simulate([gpu(1, 4) for _ in range(20)], host(cores, [22]))) == expected


def test_tasks_spread_over_gpus_and_a_large_one_gets_the_large_gpu(simulate):
    tasks = [gpu(1, 30), *(gpu(1, 2) for _ in range(3))]
    found = simulate(tasks, host(8, [8, 40]))
    assert [found[task].gpu for task in tasks] == ["1", "0", "0", "1"]


def test_waiting_gpu_tasks_neither_block_cpu_tasks_nor_wait_for_them(simulate):
    networks, others = [gpu(10, 8) for _ in range(50)], [cpu(7) for _ in range(400)]
    found = simulate(networks + others, host(4, [10]))
    assert [found[task].started for task in others[:3]] == [0, 0, 0]
    assert [found[task].started for task in networks] == list(range(0, 500, 10))


def test_small_gpu_tasks_do_not_starve_a_large_one(simulate):
    large = gpu(1, 10)
    tasks = [gpu(5, 2), large, *(gpu(3 + index % 3, 2) for index in range(200))]
    assert simulate(tasks, host(8, [10]))[large].started <= 10


def test_short_tasks_use_the_core_that_a_two_thread_task_leaves_idle(simulate):
    wide, long, short = cpu(10, threads=2), cpu(500), [cpu(3) for _ in range(100)]
    found = simulate([cpu(60), wide, long, *short], host(2))
    assert [found[task].started for task in short[:20]] == list(range(0, 60, 3))
    assert found[wide].started == 60
    assert found[long].started == 70


def test_a_task_is_taken_only_when_a_core_is_free():
    taken = []
    tasks = (taken.append(index) or cpu(1) for index in range(100))
    allocator, hosts = Allocator(tasks), [host(3)]
    first, *_ = allocator.start(hosts)
    assert len(taken) == 3
    allocator.end(first)
    assert len(list(allocator.start(hosts))) == 1
    assert len(taken) == 4


def test_the_look_ahead_for_gpu_tasks_can_be_limited():
    tasks = iter([gpu(1, 8) for _ in range(100)])
    assert len(list(Allocator(tasks, LOOK_AHEAD).start([host(4, [10])]))) == 1
    assert len(list(tasks)) == 100 - 1 - LOOK_AHEAD


@pytest.mark.parametrize("seed", range(10))
def test_every_task_runs_and_no_limit_is_exceeded(simulate, seed):
    rng = random.Random(seed)
    hosts = [host(4, memory=12), host(6, [8, 24], memory=20)]
    tasks = [
        gpu(rng.randint(1, 20), rng.randint(1, 24))
        if rng.random() < 0.4
        else cpu(rng.randint(1, 20), rng.choice([1, 1, 2, 8]), rng.randint(0, 18))
        for _ in range(60)
    ]
    found = simulate(tasks, *hosts)
    assert set(found) == set(tasks)
    for moment in found.values():
        here = {
            task: each
            for task, each in found.items()
            if each.host is moment.host and 0 <= moment.started - each.started < task.seconds
        }
        assert sum(min(task.threads, moment.host.cores) for task in here) <= moment.host.cores
        assert sum(Demand.of(task, 0).memory for task in here) <= moment.host.memory
        for name, size in moment.host.gpus().items():
            on_it = [task for task in here if here[task].gpu == name]
            assert sum(task.gpu_memory + CUDA_CONTEXT_MEMORY for task in on_it) <= size
