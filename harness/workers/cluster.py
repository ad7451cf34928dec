"""The same tasks on Dask distributed.

A Dask thread hands its task to a worker process of ours, so timeouts, crashes and thread counts
behave as they do locally, and no plugin is ever imported into the long-lived Dask worker.
"""

import os
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from harness.core import machine
from harness.core.errors import InputError
from harness.store.cache import Cache
from harness.workers.process import Worker
from harness.workers.task import Fault, Place, Task

CONNECT_SECONDS = 5


class ClusterPool:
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

    def wait_for_a_worker(self) -> None:
        self._client.wait_for_workers(1)

    def _workers(self) -> list[dict[str, Any]]:
        return list(self._client.scheduler_info(n_workers=-1)["workers"].values())

    def _offered(self, resource: str) -> list[float]:
        return [worker["resources"].get(resource, 0) for worker in self._workers()]

    @property
    def jobs(self) -> int:
        return max(1, sum(worker["nthreads"] for worker in self._workers()))

    def room(self, device: str) -> int | None:
        if device == "cuda" and not any(self._offered("GPU")):
            return None
        if device == "cpu" and all(declared := self._offered("MEMORY")) and declared:
            return int(max(declared))
        return max(self._client.run(_room, device).values(), default=0)

    def __str__(self) -> str:
        return f"{len(self._workers())} Dask workers at {self._address}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._client.status == "running":
            self._client.run(_close, self._run, on_error="ignore")
        self._client.close()

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Any]]:
        """Dask redoes the tasks of a worker that is lost."""
        from distributed import as_completed

        by_memory = all(self._offered("MEMORY"))
        waiting, ended = enumerate(tasks), as_completed(loop=self._client.loop)
        running: dict[Any, Task] = {}

        def top_up() -> None:
            # A window, so that thousands of jobs do not sit in the scheduler's memory.
            window = 4 * self.jobs
            while len(running) < window and (item := next(waiting, None)):
                index, task = item
                needs = {"GPU": int(task.gpu), "MEMORY": task.memory * by_memory}
                future = self._client.submit(
                    _run,
                    _Parcel(task),
                    self._run,
                    key=f"harness-{uuid4().hex}",
                    priority=-index,
                    resources={name: amount for name, amount in needs.items() if amount},
                )
                running[future] = task
                ended.add(future)

        top_up()
        for future in ended:
            try:
                answer = future.result()
            except Exception as error:
                answer = Fault(f"the cluster lost it: {type(error).__name__}: {error}")
            yield running.pop(future), answer
            if self._client.status != "running":
                raise OSError(f"the Dask scheduler at {self._address} went away")
            top_up()


class _Parcel:
    """Keeps Dask from taking a task's dataclasses apart in search of futures."""

    def __init__(self, task: Task) -> None:
        self.task = task


_processes: dict[int, tuple[str, Worker]] = {}
"""On a Dask worker: each thread's process, and the run that it serves."""


def _run(parcel: _Parcel, run: str) -> Any:
    from distributed import get_worker

    task, thread = parcel.task, threading.get_ident()
    threads = min(task.threads, machine.cores())
    gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "0") if task.gpu else None
    served, worker = _processes.get(thread, ("", None))
    if (
        worker is None
        or not worker.alive
        or (served, worker.threads, worker.gpu) != (run, threads, gpu)
    ):
        if worker is not None:
            worker.close()
        worker = Worker(threads, gpu)
        _processes[thread] = (run, worker)
    # Beside the worker's own folder, so that the workers of one machine share it.
    cache = Cache(Path(get_worker().local_directory).parent / "harness-cache")
    answer = worker.run(task, Place(cache, threads))
    if not worker.reusable:
        worker.close()
    return answer


def _close(run: str) -> None:
    for served, worker in list(_processes.values()):
        if served == run:
            worker.kill()


def _room(device: str) -> int:
    return max(machine.gpus().values(), default=0) if device == "cuda" else machine.free_memory()
