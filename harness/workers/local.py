"""Worker processes on this machine, admitted by cores, memory and GPUs."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import cached_property
from typing import Any, Self

from harness.core import machine
from harness.store.cache import Cache
from harness.workers.process import IDLE_MEMORY, Worker, resident
from harness.workers.task import Fault, Place, Task

WATCH_SECONDS = 0.2


class LocalPool:
    def __init__(self, cache: Cache, jobs: int | None = None, memory: int | None = None) -> None:
        self.cache = cache
        self.jobs = jobs or machine.cores()
        self.memory = memory or int(0.9 * machine.free_memory())
        self._threads = ThreadPoolExecutor(self.jobs)
        self._idle: list[Worker] = []
        self._running: dict[Future[Any], tuple[Task, Worker]] = {}
        self._outgrown: dict[Task, int] = {}

    @cached_property
    def gpus(self) -> dict[str, int]:
        return machine.gpus()

    def room(self, device: str) -> int | None:
        if device == "cuda":
            return min(self.gpus.values(), default=None)
        return self.memory - IDLE_MEMORY

    def __str__(self) -> str:
        return f"{self.jobs} worker{'s' * (self.jobs > 1)} on this machine"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        workers = [*self._idle, *(worker for _, worker in self._running.values())]
        for worker in workers:
            worker.kill()
        self._threads.shutdown()
        for worker in workers:
            worker.close()

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Any]]:
        waiting = deque(tasks)
        while waiting or self._running:
            while waiting and self._admits(waiting[0]):
                self._start(waiting.popleft())
            done, _ = wait(self._running, WATCH_SECONDS, FIRST_COMPLETED)
            for future in done:
                task, worker = self._running.pop(future)
                self._release(worker)
                yield task, future.result()
            if task_to_retry := self._relieve_memory():
                waiting.appendleft(task_to_retry)

    def _needs(self, task: Task) -> int:
        return self._outgrown.get(task, task.memory + IDLE_MEMORY)

    def _admits(self, task: Task) -> bool:
        if not self._running:
            return True
        tasks = [task, *(running for running, _ in self._running.values())]
        threads = sum(min(each.threads, machine.cores()) for each in tasks)
        return (
            len(tasks) <= self.jobs
            and threads <= max(machine.cores(), self.jobs)
            and sum(map(self._needs, tasks)) <= self.memory
            and (not task.gpu or sum(each.gpu for each in tasks) <= len(self.gpus))
        )

    def _start(self, task: Task) -> None:
        threads = min(task.threads, machine.cores())
        busy = [worker for _, worker in self._running.values()]
        taken = {worker.gpu for worker in busy}
        gpu = next(name for name in self.gpus if name not in taken) if task.gpu else None
        fit = [w for w in self._idle if (w.threads, w.gpu) == (threads, gpu) and w.alive]
        worker = fit[-1] if fit else Worker(threads, gpu)
        self._idle = [idle for idle in self._idle if idle is not worker]
        future = self._threads.submit(worker.run, task, Place(self.cache, threads))
        self._running[future] = (task, worker)
        spare = self.memory - sum(self._needs(each) for each, _ in self._running.values())
        while self._idle and len(self._idle) > min(self.jobs, spare // (2 * IDLE_MEMORY)):
            self._idle.pop(0).close()

    def _release(self, worker: Worker) -> None:
        if worker.reusable:
            self._idle.append(worker)
        else:
            worker.close()

    def _relieve_memory(self) -> Task | None:
        """Estimates can be wrong. Stop the largest task, to run it later with the room it needs."""
        sizes = resident(worker for _, worker in self._running.values())
        held = dict(zip(self._running, sizes, strict=True))
        if sum(held.values()) <= self.memory:
            return None
        future = max(held, key=lambda each: held[each])
        task, worker = self._running[future]
        worker.kill(f"it needs more than the {self.memory / 1e9:.1f} GB of memory that are free")
        if not isinstance(future.result(), Fault) or self._needs(task) >= self.memory:
            return None
        del self._running[future]
        worker.close()
        self._outgrown[task] = self.memory
        return task
