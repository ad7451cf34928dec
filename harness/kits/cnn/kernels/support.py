"""Threads and memory for the kernels."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numba import njit

kernel: Callable[..., Any] = njit(cache=True, nogil=True, error_model="numpy")


@cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    """One a process, since threads do not survive a fork."""
    return ThreadPoolExecutor(workers)


def in_threads(work: Callable[..., None], parts: int, *args: Any) -> None:
    """Run `work(part, parts, *args)` for every part, each on a thread of its own."""
    others = [_pool(os.getpid(), parts - 1).submit(work, p, parts, *args) for p in range(1, parts)]
    work(0, parts, *args)
    for other in others:
        other.result()


def empty(shape: Sequence[int]) -> np.ndarray:
    """Floats that start on a cache line. Unlike torch, numpy asks for huge pages."""
    size = math.prod(shape)
    block = np.empty(size + 16, np.float32)
    start = -block.ctypes.data % 64 // 4
    return block[start : start + size].reshape(shape)


@kernel
def scratch(size: int) -> np.ndarray:
    """Zeros that start on a cache line, for use inside a kernel."""
    block = np.zeros(size + 16, np.float32)
    start = (64 - np.intp(block.ctypes.data) % 64) // 4
    return block[start : start + size]


@kernel
def share(count: int, part: int, parts: int) -> tuple[int, int]:
    """Where one thread's run of `count` items starts and stops."""
    return count * part // parts, count * (part + 1) // parts
