"""Simulated GPUs: a stand-in for as much of PyTorch as the test of a GPU uses.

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
    device_count=lambda: len(GPU.split(",")), mem_get_info=lambda: (int(GPU) * 10**9, 10**11)
)
"""


def environment(folder, *names):
    """The variables under which a new process finds these GPUs."""
    folder.mkdir(exist_ok=True)
    (folder / "torch.py").write_text(TORCH)
    return {"PYTHONPATH": str(folder), "CUDA_VISIBLE_DEVICES": ",".join(names)}
