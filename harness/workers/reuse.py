"""A host's worker processes. They are reused, since starting one takes seconds."""

import threading
from typing import Any

from harness.store.cache import Cache
from harness.workers.allocation import Spare
from harness.workers.process import CUDA_CONTEXT_MEMORY, Worker
from harness.workers.task import Place, Task


class WorkerSet:
    """Safe to use from several threads."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._lock = threading.Lock()
        self._closed = False

    def take(self, threads: int, gpu: str | None, spare: Spare) -> Worker:
        """An idle or a new worker. Idle ones that hold memory which the task needs are closed."""
        with self._lock:
            if self._closed:
                raise RuntimeError("the run has ended")
            fit = [w for w in self._idle if (w.threads, w.gpu) == (threads, gpu) and w.alive]
            worker = fit[-1] if fit else Worker(threads, gpu)
            self._busy.add(worker)
            others, self._idle = [idle for idle in self._idle if idle is not worker], []
            for idle in reversed(others):
                if _fit_in(spare, [idle, *self._idle], gpu):
                    self._idle.insert(0, idle)
                else:
                    idle.close()
            return worker

    def run(self, worker: Worker, task: Task, cache: Cache) -> Any:
        """The task's answer or `Fault`, from a worker that `take` gave."""
        answer = worker.run(task, Place(cache, worker.threads))
        reusable = worker.reusable_after(answer)
        with self._lock:
            self._busy.remove(worker)
            if reusable and not self._closed:
                self._idle.append(worker)
            else:
                worker.close()
        return answer

    def close_idle(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.kill()
        self.close_idle()


def _fit_in(spare: Spare, idle: list[Worker], gpu: str | None) -> bool:
    on_gpu = [worker for worker in idle if gpu and worker.gpu == gpu]
    return (
        len(idle) <= spare.workers
        and sum(worker.idle_memory for worker in idle) <= spare.memory
        and len(on_gpu) * CUDA_CONTEXT_MEMORY <= max(spare.gpu_memory, 0)
    )
