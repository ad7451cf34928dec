"""Which GPUs PyTorch can really use here, and what to tell the user about the others."""

import os
import re
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

from harness.core.errors import InputError

PROBE_SECONDS = 120
PROBE = """
import torch
try:
    ones = torch.ones(1, 1, 8, 8, device="cuda")
    (torch.nn.functional.conv2d(ones, ones) @ ones[..., :1, :1]).item()
except Exception as error:
    print(str(error).strip().splitlines()[0])
else:
    print(torch.cuda.mem_get_info()[0])
"""
"""PyTorch counts a GPU that it has no kernels or driver for, so only running some tells."""


class Gpus(NamedTuple):
    free: dict[str, int]
    """The free bytes of each usable GPU, by its entry in CUDA_VISIBLE_DEVICES."""
    problem: str = ""
    """Why a GPU that is present cannot be used, with the remedy."""

    def check(self, device: str) -> None:
        """Refuse `--device cuda` without a usable GPU. Otherwise warn of an unusable one."""
        if device == "cuda" and not self.free:
            why = self.problem or "PyTorch finds no CUDA GPU"
            raise InputError(f"--device cuda was asked for, but {why}. Or use --device cpu.")
        if self.problem:
            where = "the other GPUs" if self.free else "the CPU"
            warnings.warn(f"Networks run on {where}, because {self.problem}.", stacklevel=1)


@cache
def find_gpus() -> Gpus:
    """Each is tried in a process of its own, so that this one holds no GPU memory."""
    import torch

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        count = torch.cuda.device_count()
    for warning in caught:
        if not count and (message := str(warning.message)).startswith("CUDA initialization"):
            return Gpus({}, _problem("CUDA", message))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",")[:count] if visible else [str(index) for index in range(count)]
    with ThreadPoolExecutor() as threads:
        replies = dict(zip(names, threads.map(_probe, names), strict=True))
    free = {name: int(reply) for name, reply in replies.items() if reply.isdigit()}
    problems = [_problem(f"GPU {name}", replies[name]) for name in names if name not in free]
    return Gpus(free, problems[0] if problems else "")


def _probe(name: str) -> str:
    """The GPU's free bytes, or the error."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", PROBE],
            env=os.environ | {"CUDA_VISIBLE_DEVICES": name},
            capture_output=True,
            text=True,
            timeout=PROBE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"it did not answer in {PROBE_SECONDS} seconds"
    return done.stdout.strip().rpartition("\n")[2] or "a test of it crashed"


def _problem(what: str, error: str) -> str:
    cause = error.partition(". ")[0].rstrip(".")
    if re.search("out of memory|ALLOC_FAILED|busy or unavailable", cause):
        remedy = "wait until other programs have freed it"
    else:
        remedy = "update the NVIDIA driver, or install a PyTorch build for this driver and GPU"
    return f"PyTorch cannot use {what} ({cause}); {remedy}"
