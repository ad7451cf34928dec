"""The options that say what a command may use."""

from dataclasses import dataclass

from harness.core.errors import InputError
from harness.store.results import Store
from harness.workers.local import LocalPool


@dataclass(frozen=True)
class Resources:
    """None of them can change a score."""

    jobs: int | None = None
    memory: float | None = None
    """Gigabytes for all local workers together."""
    timeout: float | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        for option in ("jobs", "memory", "timeout"):
            if (value := getattr(self, option)) is not None and not 0 < value < 1e9:
                raise InputError(f"--{option} {value}: give a number above zero.")

    def local_pool(self, store: Store) -> LocalPool:
        memory = int(self.memory * 1e9) if self.memory else None
        return LocalPool(store.cache, self.jobs, memory)
