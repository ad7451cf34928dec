"""The hardware and libraries that this process has."""

import math
import os
import platform
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path

import psutil

LIBRARIES = (
    "forensic-harness", "numpy", "scipy", "numba", "torch", "scikit-learn", "scikit-image",
    "pillow", "tifffile", "imagecodecs",
)  # fmt: skip
CGROUP_MEMBERSHIP, CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def cores() -> int:
    """The cores that it may use, within the CPU quota of a container or a batch job."""
    limits = [len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1]
    for folder in _cgroup_folders("cpu"):
        match _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return min(limits)


def free_memory() -> int:
    """Bytes that it can still allocate, within the limit of a container or a batch job."""
    limits, held = [psutil.virtual_memory().available], psutil.Process().memory_info().rss
    for folder in _cgroup_folders("memory"):
        limits += [
            limit - held for limit in _numbers(folder, "memory.max", "memory.limit_in_bytes")
        ]
    return min(limits)


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """Of this process's control group and those above it, in cgroup v1 and v2.

    The limit may be on any of them. Dask and joblib read only one, and so miss SLURM's.
    """
    for line in CGROUP_MEMBERSHIP.read_text().splitlines() if CGROUP_MEMBERSHIP.exists() else []:
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root, own = CGROUP_ROOT / (controller if controllers else ""), Path(group.lstrip("/"))
            yield from (root / folder for folder in (own, *own.parents))


def _numbers(folder: Path, *names: str) -> list[int]:
    """The numbers in those of the files that exist. "max" and -1 mean no limit, and are dropped."""
    texts = [(folder / name).read_text() for name in names if (folder / name).exists()]
    return [int(word) for text in texts for word in text.split() if word.isdigit()]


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
