"""The parent's handle on one worker process.

Each worker is a process of its own rather than a member of a library's pool, because a crash or
a timeout must cost one task and not the pool, and because it must also start under Dask.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import psutil

from harness.workers.task import Fault, Place, Task

THREAD_SETTINGS = (
    "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)  # fmt: skip
KEEP_FREED = {"MALLOC_MMAP_THRESHOLD_": str(64 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}
"""Otherwise glibc returns a network's activations to the system after every training step.
These override the environment, in which Dask's nanny sets a threshold of 64 kB."""
IDLE_MEMORY = 600_000_000
"""What a worker holds with torch and numba loaded."""
CUDA_HOST_MEMORY = 1_500_000_000
"""An allowance for CUDA's libraries in a GPU worker."""
CUDA_CONTEXT_MEMORY = 800_000_000
"""An allowance for what each GPU worker holds on the GPU, even when it is idle."""


class Worker:
    """Its threads and GPU are fixed at its start, so that no earlier task can affect a result."""

    def __init__(self, threads: int, gpu: str | None) -> None:
        self.threads, self.gpu = threads, gpu
        self._killed_for = ""
        self.idle_memory = 0
        """The bytes that it held after its last task."""
        self._most_idle_memory = 0 if gpu else 2 * IDLE_MEMORY
        settings = dict.fromkeys(THREAD_SETTINGS, str(threads)) | {
            "PYTHONPATH": os.pathsep.join(folder or os.curdir for folder in sys.path),
            "PYTHONHASHSEED": "0",
            "CUDA_VISIBLE_DEVICES": gpu or "",
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from harness.workers.serve import main; main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | KEEP_FREED | settings,
            start_new_session=True,  # Ctrl-C reaches the parent alone, which then ends them all.
        )

    @property
    def alive(self) -> bool:
        return not self._killed_for and self._process.poll() is None

    def reusable_after(self, answer: Any) -> bool:
        """False if it died, holds memory that others may need, or may have a broken CUDA state."""
        if not self.alive or (self.gpu and isinstance(answer, Fault)):
            return False
        [self.idle_memory] = resident([self])
        # The size of CUDA's libraries varies by gigabytes, so a GPU worker is judged by its growth.
        self._most_idle_memory = self._most_idle_memory or self.idle_memory + 2 * IDLE_MEMORY
        return self.idle_memory < self._most_idle_memory

    def run(self, task: Task, place: Place) -> Any:
        """The task's answer, or a `Fault`."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None and replies is not None
        request = pickle.dumps((task.function, task.argument, place))
        timer = threading.Timer(
            task.timeout or threading.TIMEOUT_MAX,
            self.kill,
            [f"timed out: still running after --timeout {task.timeout or 0:g} s"],
        )
        timer.daemon = True
        timer.start()
        try:
            pickle.dump(request, requests)
            requests.flush()
            return pickle.load(replies)
        except (EOFError, OSError, pickle.UnpicklingError):
            return Fault(self._killed_for or _cause_of_death(self._process.wait()))
        finally:
            timer.cancel()

    def kill(self, reason: str = "stopped") -> None:
        """End it and whatever it started. Safe from any thread."""
        self._killed_for = self._killed_for or reason
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        if self._process.stdin is not None and not self._process.stdin.closed:
            self.kill()
            with suppress(OSError), self._process:
                pass


def resident(workers: Iterable[Worker]) -> list[int]:
    """The bytes that each holds, with what it started and without the cache files that it maps."""
    totals = {worker._process.pid: 0 for worker in workers}
    # One pass for all of them: a large server has dozens of workers and thousands of processes.
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if (leader := os.getsid(pid)) in totals:
                info = psutil.Process(pid).memory_info()
                totals[leader] += info.rss - getattr(info, "shared", 0)
    return list(totals.values())


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"its process crashed with exit status {status}"
    name = signal.Signals(-status).name
    hint = ", which usually means that memory ran out" if name == "SIGKILL" else ""
    return f"its process crashed with {name}{hint}"
