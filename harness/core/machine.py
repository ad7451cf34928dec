"""The hardware and libraries that this process has."""

import os
import platform
import re
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

import psutil

LIBRARIES = (
    "forensic-harness", "numpy", "scipy", "numba", "torch", "scikit-learn", "scikit-image",
    "PyWavelets", "pillow", "tifffile", "imagecodecs",
)  # fmt: skip


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def free_memory() -> int:
    """Bytes that can still be had, within the limit of a container or a batch job."""
    limits = [psutil.virtual_memory().available]
    membership = Path("/proc/self/cgroup")
    for group in (
        re.findall(r"^0::/(.*)", membership.read_text(), re.M) if membership.exists() else []
    ):
        for folder in (Path(group), *Path(group).parents):
            limit = Path("/sys/fs/cgroup", folder, "memory.max")
            if limit.exists() and (text := limit.read_text().strip()).isdigit():
                limits.append(int(text) - psutil.Process().memory_info().rss)
    return min(limits)


@cache
def gpus() -> dict[str, int]:
    """The memory of each usable GPU, by its entry in CUDA_VISIBLE_DEVICES."""
    import torch

    count = torch.cuda.device_count()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",") if visible else [str(index) for index in range(count)]
    return {names[i]: torch.cuda.get_device_properties(i).total_memory for i in range(count)}


@cache
def environment(device: str = "cpu") -> dict[str, str]:
    """What a reader needs in order to repeat a result."""
    info = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    facts = {
        "python": platform.python_version(),
        **{library: version(library) for library in LIBRARIES},
        "platform": platform.platform(),
        "cpu": models[0] if models else platform.processor() or platform.machine(),
        "cores": str(cores()),
        "memory": f"{psutil.virtual_memory().total / 1e9:.0f} GB",
    }
    if device == "cuda":
        import torch

        facts["gpu"] = torch.cuda.get_device_name()
    return facts
