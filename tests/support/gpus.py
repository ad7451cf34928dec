"""Simulated GPUs: a stand-in for as much of PyTorch as harness needs around a fold.

A GPU's name in CUDA_VISIBLE_DEVICES is its fault, or its free gigabytes.
"""

OLD_DRIVER = (
    "The NVIDIA driver on your system is too old (found version 11040). Please update your GPU "
    "driver by downloading and installing a new version."
)
ERRORS = {
    "old-driver": OLD_DRIVER,
    "old-card": "CUDA error: no kernel image is available for execution on the device\nAdvice",
    "full": "CUDA error: out of memory\nAdvice",
}
PLUGIN = """
import os
import time
from pathlib import Path

import numpy as np

import harness


class Network(harness.Method):
    "It asks for a GPU, and computes nothing on it."

    name = "network"
    uses_gpu = True
    gigabytes: int = 0
    cpu_seconds: int = 0

    def cost(self, workload):
        return harness.Cost(1, self.gigabytes * 10**9)

    def fit(self, train, context):
        with Path(os.environ.get("DEBUG_FITS", "fits.log")).open("a") as log:
            print(os.getpid(), file=log)
        time.sleep(self.cpu_seconds if context.device == "cpu" else 0)
        return train.classes

    def score(self, fitted, samples, context):
        return np.tile(np.arange(fitted), (len(samples), 1))


@harness.hookimpl
def harness_baselines():
    return [Network]
"""
TORCH = f"""
import os
from types import SimpleNamespace

GPU = os.environ["CUDA_VISIBLE_DEVICES"]


class Tensor:
    __matmul__ = __getitem__ = item = lambda self, *_: self


def ones(*_, device):
    if GPU == "crashing":
        os._exit(1)
    if not GPU.isdigit():
        raise RuntimeError({ERRORS!r}[GPU])
    return Tensor()


nn = SimpleNamespace(functional=SimpleNamespace(conv2d=lambda *_: Tensor()))
cuda = SimpleNamespace(
    device_count=lambda: len(GPU.split(",")),
    mem_get_info=lambda: (int(GPU) * 10**9, 10**11),
    get_device_name=lambda: "a simulated GPU",
    is_initialized=lambda: False,
)
manual_seed = lambda seed: None
"""


def environment(folder, *names):
    """The variables under which a new process finds these GPUs."""
    folder.mkdir(exist_ok=True)
    (folder / "torch.py").write_text(TORCH)
    return {"PYTHONPATH": str(folder), "CUDA_VISIBLE_DEVICES": ",".join(names)}
