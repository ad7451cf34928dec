"""The same tasks on Dask distributed.

The client chooses each task's Dask worker, by the same rules as on one machine. A Dask thread
hands its task to a worker process of ours, so timeouts, crashes and thread counts behave as they
do locally, and no plugin is ever imported into the long-lived Dask worker.
"""

import asyncio
import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from harness.core import machine
from harness.core.errors import InputError
from harness.core.gpus import Gpus, find_gpus
from harness.core.text import counted
from harness.store.cache import Cache
from harness.workers.allocation import Allocation, Host, Spare
from harness.workers.pool import WATCH_SECONDS, Running, ScheduledPool
from harness.workers.process import IDLE_MEMORY
from harness.workers.reuse import WorkerSet
from harness.workers.task import Fault, GpuJoined, Task

CONNECT_SECONDS = 5
MOST_ATTEMPTS = 4
"""A task that loses its Dask worker this often may be the cause, and fails."""


class ClusterPool(ScheduledPool):
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError(
                "--cluster needs Dask. Install the extra: pip install '.[cluster]'"
            ) from error
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address} ({error}). Check the address, and "
                "that `dask scheduler` is running there."
            ) from error
        self._address, self._run = address, uuid4().hex
        self._hosts: dict[str, Host] = {}
        self._reported_no_gpu = False

    def __str__(self) -> str:
        return f"{counted(len(self.hosts()), 'Dask worker')} at {self._address}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop({})
        self._client.close()

    def wait_for_a_worker(self, *, with_gpu: bool = False) -> None:
        """A GPU that cannot be used also ends the wait, so that its problem is reported."""
        while True:
            found = [host.find_gpus() for host in self.hosts()]
            if any(gpus.free or gpus.problem for gpus in found) or (found and not with_gpu):
                return
            time.sleep(WATCH_SECONDS)

    def gpus(self) -> Gpus:
        found = super().gpus()
        self._reported_no_gpu |= not found.free
        return found

    def hosts(self) -> Sequence[Host]:
        """Those with a GPU come last, so that CPU tasks go elsewhere first."""
        if self._client.status != "running":
            raise OSError(f"the connection to the Dask scheduler at {self._address} was lost")
        present = self._client.nthreads()
        self._hosts = {name: host for name, host in self._hosts.items() if name in present}
        if joined := [name for name in present if name not in self._hosts]:
            for name, host in self._client.run(_host, workers=joined, on_error="return").items():
                if isinstance(host, Host):
                    self._hosts[name] = host
                elif not isinstance(host, OSError):  # An OSError: the worker has just left.
                    raise InputError(
                        f"The Dask worker {name} cannot run folds ({host!r}). Install this "
                        "version of forensic-harness there."
                    )
        return sorted(self._hosts.values(), key=Host.largest_gpu)

    def _submit(self, allocation: Allocation, spare: Spare) -> Future[Any]:
        task, host = allocation.demand.task, allocation.host
        executor = self._client.get_executor(workers=[host.name], pure=False)
        remote = _RemoteTask(self._run, task, host.threads(task), allocation.gpu, spare)
        return executor.submit(_RemoteTask.run, remote)

    def _to_restart(self, running: Running) -> Iterator[Future[Any]]:
        """The tasks of Dask workers that have left."""
        if self._reported_no_gpu and any(host.gpus() for host in self._hosts.values()):
            raise GpuJoined
        for future, allocation in list(running.items()):
            if allocation.host.name in self._hosts or not future.cancel():
                continue
            if allocation.demand.attempts < MOST_ATTEMPTS:
                yield future
            else:
                failed: Future[Any] = Future()
                failed.set_result(Fault(f"its Dask worker was lost {MOST_ATTEMPTS} times"))
                running[failed] = running.pop(future)

    def _stop(self, running: Running) -> None:
        if self._client.status == "running":
            for future in running:
                future.cancel()
            self._client.run(_close, self._run, on_error="ignore")
        self._run = uuid4().hex


_worker_sets: dict[str, WorkerSet] = {}
"""On a Dask worker: the processes of each run."""


class _RemoteTask:
    """Not a dataclass, because Dask takes those apart in search of futures."""

    def __init__(self, run: str, task: Task, threads: int, gpu: str | None, spare: Spare) -> None:
        self._run, self._task, self._needs = run, task, (threads, gpu, spare)

    def run(self) -> Any:
        from distributed import get_worker

        if self._run not in _worker_sets:
            # A client that was killed has left its processes behind.
            for earlier in list(_worker_sets.values()):
                earlier.close_idle()
        workers = _worker_sets.setdefault(self._run, WorkerSet())
        # Beside the worker's own folder, so that the workers of one machine share it.
        cache = Cache(Path(get_worker().local_directory).parent / "harness-cache")
        return workers.run(workers.take(*self._needs), self._task, cache)


def _close(run: str) -> None:
    _worker_sets.setdefault(run, WorkerSet()).close()


async def _host(dask_worker: Any) -> Host:
    """Runs on a Dask worker. Its GPUs are tried in a thread, so that it stays responsive."""
    name, declared = dask_worker.address, dask_worker.state.total_resources
    gpus = await asyncio.to_thread(find_gpus) if declared.get("GPU") else Gpus({})
    free = dict(list(gpus.free.items())[: math.ceil(declared.get("GPU", 0))])
    problem = gpus.problem and f"on the Dask worker {name}, {gpus.problem}"
    memory = declared["MEMORY"] + IDLE_MEMORY if "MEMORY" in declared else machine.free_memory()
    jobs = dask_worker.state.nthreads
    return Host(name, jobs, machine.cores(), int(memory), partial(Gpus, free, problem))
