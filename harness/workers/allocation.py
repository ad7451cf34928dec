"""Which task starts when and where, by cores, memory and GPU memory. It starts no process.

Tasks start in order. When one has to wait, later ones may use what it leaves idle (backfilling),
but only while earlier tasks keep it waiting anyway, so that it is never starved.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from harness.core.gpus import Gpus
from harness.workers.process import CUDA_CONTEXT_MEMORY, CUDA_HOST_MEMORY, IDLE_MEMORY
from harness.workers.task import Task

LOOK_AHEAD = 8
"""How many CPU tasks, and how many GPU tasks, may wait while later ones are tried."""


@dataclass(eq=False)
class Host:
    """This machine, or one Dask worker."""

    name: str
    jobs: int
    cores: int
    memory: int
    find_gpus: Callable[[], Gpus]
    """Called only for GPU tasks, since finding GPUs takes seconds."""
    shares_gpus: bool = True

    def gpus(self) -> dict[str, int]:
        return self.find_gpus().free

    def threads(self, task: Task) -> int:
        return min(task.threads, self.cores)

    def largest_gpu(self) -> int:
        return max(self.gpus().values(), default=0)


@dataclass(eq=False)
class Demand:
    """A task and what it needs. An infinite need means all that the largest host or GPU has."""

    task: Task
    order: int
    memory: float
    gpu_memory: float
    attempts: int = 0

    @classmethod
    def of(cls, task: Task, order: int) -> "Demand":
        memory = task.memory + IDLE_MEMORY + (CUDA_HOST_MEMORY if task.gpu else 0)
        return cls(task, order, memory, task.gpu_memory + CUDA_CONTEXT_MEMORY)


@dataclass(frozen=True, eq=False)
class Allocation:
    """Where a task is running."""

    demand: Demand
    host: Host
    gpu: str | None
    started: float

    def seconds_left(self) -> float:
        """A task that has overrun its estimate is expected to overrun it by as much again."""
        return abs(self.started + self.demand.task.seconds - time.monotonic())


class Spare(NamedTuple):
    """What the running tasks of a host leave for its idle workers."""

    workers: int
    memory: float
    gpu_memory: float


class Allocator:
    def __init__(self, tasks: Iterable[Task | None], gpu_look_ahead: float = math.inf) -> None:
        self._tasks, self._order = iter(tasks), count()
        self._gpu_look_ahead = gpu_look_ahead
        self._paused = False
        self._cpu_queue: list[Demand] = []
        self._gpu_queue: list[Demand] = []
        self._running: defaultdict[Host, list[Allocation]] = defaultdict(list)

    @property
    def finished(self) -> bool:
        return self._paused and self._empty()

    def start(self, hosts: Sequence[Host]) -> Iterator[Allocation]:
        """Allocate every task that can start now."""
        while True:
            if allocation := self._first_that_can_start(hosts):
                demand = allocation.demand
                demand.attempts += 1
                self._queue(demand).remove(demand)
                self._running[allocation.host].append(allocation)
                yield allocation
            elif not self._wants_a_task(hosts):
                return
            elif task := next(self._tasks, None):
                demand = Demand.of(task, next(self._order))
                self._queue(demand).append(demand)
            else:
                self._paused = True

    def end(self, allocation: Allocation, *, retry: bool = False) -> None:
        self._running[allocation.host].remove(allocation)
        self._paused = False
        if retry:
            queue = self._queue(allocation.demand)
            queue.append(allocation.demand)
            queue.sort(key=lambda demand: demand.order)

    def spare(self, allocation: Allocation) -> Spare:
        host, gpu = allocation.host, allocation.gpu
        running = self._running[host]
        gpu_memory = _free_on_gpu(host, gpu, running) if gpu and host.shares_gpus else 0
        return Spare(host.jobs, host.memory - sum(a.demand.memory for a in running), gpu_memory)

    def _empty(self) -> bool:
        return not any([self._cpu_queue, self._gpu_queue, *self._running.values()])

    def _queue(self, demand: Demand) -> list[Demand]:
        return self._gpu_queue if demand.task.gpu else self._cpu_queue

    def _wants_a_task(self, hosts: Sequence[Host]) -> bool:
        """Whether the smallest possible task could start, were it the next."""
        if self._paused:
            return False
        if len(self._cpu_queue) >= LOOK_AHEAD or len(self._gpu_queue) >= self._gpu_look_ahead:
            return False
        smallest = Demand.of(Task(print, None), order=1 << 62)
        return self._empty() or self._allocate(smallest, hosts) is not None

    def _first_that_can_start(self, hosts: Sequence[Host]) -> Allocation | None:
        waiting = self._cpu_queue[:LOOK_AHEAD] + self._gpu_queue[:LOOK_AHEAD]
        for demand in sorted(waiting, key=lambda each: each.order):
            if allocation := self._allocate(demand, hosts):
                return allocation
        return None

    def _allocate(self, demand: Demand, hosts: Sequence[Host]) -> Allocation | None:
        """On the first host with room; a GPU task on the GPU that runs the fewest."""
        heads = self._cpu_queue[:1] + self._gpu_queue[:1]
        ahead = {head: _large_enough(head, hosts) for head in heads if head.order < demand.order}
        choices = []
        for host in _large_enough(demand, hosts):
            running = self._running[host]
            if not _host_has_room(demand, host, running):
                continue
            if any(host in ahead[head] and _delays(demand, head, host, running) for head in ahead):
                continue
            if not demand.task.gpu:
                return Allocation(demand, host, None, time.monotonic())
            for gpu in _gpus_with_room(demand, host, running):
                load = sum(each.gpu == gpu for each in running)
                choices.append((load, Allocation(demand, host, gpu, time.monotonic())))
        return min(choices, key=lambda choice: choice[0])[1] if choices else None


def _large_enough(demand: Demand, hosts: Sequence[Host]) -> Sequence[Host]:
    """The hosts that can hold the task or, when none can, the largest."""
    if demand.task.gpu:
        needed = min(demand.gpu_memory, max((host.largest_gpu() for host in hosts), default=0))
        hosts = [host for host in hosts if host.gpus() and host.largest_gpu() >= needed]
    needed = min(demand.memory, max((host.memory for host in hosts), default=0))
    return [host for host in hosts if host.memory >= needed]


def _host_has_room(demand: Demand, host: Host, running: Sequence[Allocation]) -> bool:
    demands = [demand, *(each.demand for each in running)]
    return not running or (
        len(demands) <= host.jobs
        and sum(host.threads(each.task) for each in demands) <= max(host.cores, host.jobs)
        and sum(each.memory for each in demands) <= host.memory
    )


def _free_on_gpu(host: Host, gpu: str, running: Sequence[Allocation]) -> float:
    needs = [each.demand.gpu_memory for each in running if each.gpu == gpu]
    return host.gpus()[gpu] - sum(needs) if host.shares_gpus or not needs else 0


def _gpus_with_room(demand: Demand, host: Host, running: Sequence[Allocation]) -> list[str]:
    needed = min(demand.gpu_memory, host.largest_gpu())
    return [gpu for gpu in host.gpus() if _free_on_gpu(host, gpu, running) >= needed]


def _delays(demand: Demand, head: Demand, host: Host, running: Sequence[Allocation]) -> bool:
    """Whether starting `demand` here would keep the earlier `head` waiting for longer."""
    if head.task.gpu and not demand.task.gpu and not _gpus_with_room(head, host, running):
        return False
    earlier = [each for each in running if each.demand.order < head.order]
    gpu_has_room = not head.task.gpu or _gpus_with_room(head, host, earlier)
    if gpu_has_room and _host_has_room(head, host, earlier):
        return True
    # Up to twice the wait, less time is idle after the backfilled task than would be without it.
    return demand.task.seconds > 2 * max(each.seconds_left() for each in earlier)
