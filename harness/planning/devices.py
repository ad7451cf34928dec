"""Which device a configuration runs on, and whether its folds fit in that device's memory."""

from functools import cache

from harness.core.errors import Inapplicable, InputError
from harness.core.method import Cost, Method
from harness.workers.task import Pool


class Devices:
    def __init__(self, requested: str, pool: Pool) -> None:
        self._requested, self._room = requested, cache(pool.room)
        if requested == "cuda" and self._room("cuda") is None:
            raise InputError("--device cuda was asked for, but no worker has a CUDA GPU.")

    def candidates(self, method: Method) -> list[str]:
        """The devices to try. The method runs on the first that has room."""
        wants_gpu = method.uses_gpu and self._requested != "cpu"
        return ["cuda"] if wants_gpu and self._room("cuda") is not None else ["cpu"]

    def refusal(self, cost: Cost, device: str) -> Inapplicable | None:
        """Why a fold of this cost cannot run there, if it cannot."""
        room = self._room(device) or 0
        if cost.memory <= room:
            return None
        return Inapplicable(
            f"it needs about {cost.memory / 1e9:,.1f} GB of {device.upper()} memory, and "
            f"{max(room, 0) / 1e9:,.1f} GB is free. Use smaller patches or fewer of them."
        )
