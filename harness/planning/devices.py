"""Which device a configuration runs on, and whether its folds fit in that device's memory."""

from functools import cache, cached_property

from harness.core.errors import Inapplicable
from harness.core.gpus import Gpus
from harness.core.method import Cost, Method
from harness.workers.task import Pool


class Devices:
    def __init__(self, requested: str, pool: Pool) -> None:
        self._requested, self._pool, self._room = requested, pool, cache(pool.room)
        if requested == "cuda":
            pool.gpus().check(requested)

    def candidates(self, method: Method) -> list[str]:
        """The devices to try, the fastest first."""
        if not method.uses_gpu or self._requested == "cpu":
            return ["cpu"]
        if self._requested == "cuda":
            return ["cuda"]
        return ["cuda", "cpu"] if self._gpus.free else ["cpu"]

    def refusal(self, cost: Cost, device: str) -> Inapplicable | None:
        """Why a fold of this cost cannot run there, if it cannot."""
        room = self._room(device) or 0
        if cost.memory <= room:
            return None
        kind, other_device = ("GPU", ", or --device auto") if device == "cuda" else ("CPU", "")
        return Inapplicable(
            f"it needs about {cost.memory / 1e9:,.1f} GB of {kind} memory, and "
            f"{max(room, 0) / 1e9:,.1f} GB is free. Use smaller patches or fewer of them"
            f"{other_device}."
        )

    @cached_property
    def _gpus(self) -> Gpus:
        """Looked for only when a method can use one, since it takes seconds."""
        gpus = self._pool.gpus()
        gpus.check(self._requested)
        return gpus
