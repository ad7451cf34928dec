"""What is sent to a worker, and what comes back when it goes wrong."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from harness.core.errors import InputError
from harness.store.cache import Cache


@dataclass(frozen=True)
class Place:
    """What the worker that runs a task has to offer."""

    cache: Cache
    threads: int = 1


@dataclass(frozen=True, eq=False)
class Task:
    function: Callable[[Any, Place], Any]
    argument: Any
    threads: int = 1
    memory: int = 0
    gpu: bool = False
    timeout: float | None = None


@dataclass(frozen=True)
class Fault:
    """A task raised, hung or took its process down."""

    error: str
    details: str = ""
    refusal: InputError | None = None
    """The exception, when it was one for the user to read."""


class Pool(Protocol):
    """Somewhere to run tasks."""

    @property
    def jobs(self) -> int:
        """How many can run at once."""

    def room(self, device: str) -> int | None:
        """The most memory that one task can have; None without such a device."""

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Any]]:
        """Start tasks in order, and yield each with its answer or `Fault` as it ends."""
