"""What is sent to a worker, and what comes back when it goes wrong."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from harness.core.errors import InputError
from harness.core.gpus import Gpus
from harness.store.cache import Cache


@dataclass(frozen=True)
class Place:
    """The cache and the number of threads that a task may use."""

    cache: Cache
    threads: int = 1


@dataclass(frozen=True, eq=False)
class Task:
    function: Callable[[Any, Place], Any]
    argument: Any
    threads: int = 1
    memory: int = 0
    """Peak bytes of the host's memory, beyond an idle worker's."""
    gpu: bool = False
    timeout: float | None = None
    gpu_memory: int = 0
    """Peak bytes on the GPU, beyond an idle worker's."""
    seconds: float = 0.0
    """Its estimated wall time, if known. A short task may start before one that has to wait."""


@dataclass(frozen=True)
class Fault:
    """A task raised, hung or took its process down."""

    error: str
    details: str = ""
    refusal: InputError | None = None
    """The exception, when it was one for the user to read."""


class GpuJoined(Exception):
    """Raised by `Pool.run` when a pool that had reported no GPU gains one."""


class Pool(Protocol):
    """Somewhere to run tasks."""

    @property
    def jobs(self) -> int:
        """How many can run at once."""

    def gpus(self) -> Gpus:
        """Those of all its workers."""

    def room(self, device: str) -> int | None:
        """The most memory that one task can have; None without such a device."""

    def run(
        self, tasks: Iterable[Task | None], deadline: float | None = None
    ) -> Iterator[tuple[Task, Any]]:
        """Run the tasks, and yield each with its answer or `Fault` as it ends.

        The next task is taken only when a core is free and every finished answer has been
        yielded, so `tasks` may choose it from the answers so far. None means "ask again when a
        task ends", and ends the run when no task is left. At `deadline`, a value of
        `time.monotonic`, the running tasks are killed and not yielded.
        """
