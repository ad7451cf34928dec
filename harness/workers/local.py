"""Worker processes on this machine."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Self
from weakref import WeakKeyDictionary

from harness.core import machine
from harness.core.gpus import find_gpus
from harness.core.text import counted
from harness.store.cache import Cache
from harness.workers.allocation import Allocation, Host, Spare
from harness.workers.pool import Running, ScheduledPool
from harness.workers.process import Worker, resident
from harness.workers.reuse import WorkerSet
from harness.workers.task import Fault


class LocalPool(ScheduledPool):
    def __init__(self, cache: Cache, jobs: int | None = None, memory: int | None = None) -> None:
        self.cache = cache
        self.memory = memory or int(0.9 * machine.free_memory())
        cores = machine.cores()
        self._host = Host("this machine", jobs or cores, cores, self.memory, find_gpus)
        self._threads = ThreadPoolExecutor(self.jobs)
        self._workers = WorkerSet()
        self._worker_of: WeakKeyDictionary[Future[Any], Worker] = WeakKeyDictionary()

    def __str__(self) -> str:
        return f"{counted(self.jobs, 'worker')} on this machine"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.close()
        self._threads.shutdown()

    def hosts(self) -> Sequence[Host]:
        return [self._host]

    def _submit(self, allocation: Allocation, spare: Spare) -> Future[Any]:
        task = allocation.demand.task
        worker = self._workers.take(self._host.threads(task), allocation.gpu, spare)
        future = self._threads.submit(self._workers.run, worker, task, self.cache)
        self._worker_of[future] = worker
        return future

    def _to_restart(self, running: Running) -> Iterator[Future[Any]]:
        """When the tasks exceed the memory, stop the largest, to run it again alone."""
        if not running:
            raise RuntimeError("a task needs a GPU, and this machine has none that can be used")
        sizes = resident(self._worker_of[future] for future in running)
        if sum(sizes) <= self.memory:
            return
        future = list(running)[sizes.index(max(sizes))]
        self._worker_of[future].kill(
            f"it needs more than the {self.memory / 1e9:.1f} GB of memory that are free"
        )
        demand = running[future].demand
        if isinstance(future.result(), Fault) and demand.memory < self.memory:
            demand.memory = math.inf
            yield future

    def _stop(self, running: Running) -> None:
        for future in running:
            self._worker_of[future].kill()
        wait(running)
