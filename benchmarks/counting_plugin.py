"""`sim-ageing`, noting in `decoded.log` each time that it makes an image."""

from pathlib import Path

import numpy as np

import harness
from harness_plugins.datasets.sim_ageing import SimAgeing


class Counted(SimAgeing):
    name = "counted"

    def render(self, record: harness.Record) -> np.ndarray:
        with Path("decoded.log").open("a") as log:
            log.write(f"{record.name}\n")
        return super().render(record)


@harness.hookimpl
def harness_datasets() -> list[type[harness.Dataset]]:
    return [Counted]
