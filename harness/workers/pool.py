"""The loop that the local pool and the Dask pool share: start, wait, retry, yield."""

import math
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from harness.core.gpus import Gpus
from harness.workers.allocation import LOOK_AHEAD, Allocation, Allocator, Host, Spare
from harness.workers.process import CUDA_CONTEXT_MEMORY, IDLE_MEMORY
from harness.workers.task import Fault, Task

WATCH_SECONDS = 0.2
Running = dict[Future[Any], Allocation]


class ScheduledPool(ABC):
    @abstractmethod
    def hosts(self) -> Sequence[Host]:
        """Where tasks can run now."""

    @abstractmethod
    def _submit(self, allocation: Allocation, spare: Spare) -> Future[Any]:
        """Start the task."""

    @abstractmethod
    def _to_restart(self, running: Running) -> Iterable[Future[Any]]:
        """Check on the running tasks, and give those that were stopped and must run again."""

    @abstractmethod
    def _stop(self, running: Running) -> None:
        """Kill whatever still runs when `run` ends."""

    @property
    def jobs(self) -> int:
        return max(1, sum(host.jobs for host in self.hosts()))

    def gpus(self) -> Gpus:
        found = [(host.name, host.find_gpus()) for host in self.hosts()]
        free = {f"{name}, GPU {gpu}": gpus.free[gpu] for name, gpus in found for gpu in gpus.free}
        return Gpus(free, next((gpus.problem for _, gpus in found if gpus.problem), ""))

    def room(self, device: str) -> int | None:
        if device == "cpu":
            return max((host.memory for host in self.hosts()), default=0) - IDLE_MEMORY
        largest = max((host.largest_gpu() for host in self.hosts()), default=0)
        return largest - CUDA_CONTEXT_MEMORY if largest else None

    def run(
        self, tasks: Iterable[Task | None], deadline: float | None = None
    ) -> Iterator[tuple[Task, Any]]:
        # Without a deadline every task will run, so nothing is lost by choosing it early.
        allocator = Allocator(tasks, math.inf if deadline is None else LOOK_AHEAD)
        end = math.inf if deadline is None else deadline
        running: Running = {}
        try:
            while True:
                while future := next((each for each in running if each.done()), None):
                    allocation, answer = running.pop(future), _answer(future)
                    retry = _retry_alone_on_gpu(allocation, answer)
                    allocator.end(allocation, retry=retry)
                    if not retry:
                        yield allocation.demand.task, answer
                if time.monotonic() >= end:
                    return
                for allocation in allocator.start(self.hosts()):
                    running[self._submit(allocation, allocator.spare(allocation))] = allocation
                if allocator.finished:
                    return
                seconds = min(WATCH_SECONDS, max(end - time.monotonic(), 0))
                # A future that never ends makes this wait also when nothing is running.
                wait([*running, Future()], seconds, FIRST_COMPLETED)
                for future in list(self._to_restart(running)):
                    allocator.end(running.pop(future), retry=True)
        finally:
            self._stop(running)


def _answer(future: Future[Any]) -> Any:
    try:
        return future.result()
    except Exception as error:
        return Fault(f"it could not be run on its worker: {type(error).__name__}: {error}")


def _retry_alone_on_gpu(allocation: Allocation, answer: Any) -> bool:
    """A CUDA error may come from sharing the GPU. If so, raise the task's need to a whole GPU."""
    demand = allocation.demand
    if allocation.gpu is None or not isinstance(answer, Fault) or demand.gpu_memory == math.inf:
        return False
    if not re.search("CUDA|cuDNN", answer.error):
        return False
    if "busy or unavailable" in answer.error:  # The GPU is in exclusive-process mode.
        allocation.host.shares_gpus = False
    demand.gpu_memory = math.inf
    return True
