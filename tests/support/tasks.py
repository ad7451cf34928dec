"""Functions for the pools' tests to run in worker processes."""

import os
import time
from pathlib import Path

_kept = []


def sleep(seconds, place):
    time.sleep(seconds)
    return os.getpid()


def hang(pid_file, place):
    Path(pid_file).write_text(str(os.getpid()))
    time.sleep(600)


def visible_gpu(_, place):
    return os.environ["CUDA_VISIBLE_DEVICES"]


def keep_memory(megabytes, place):
    _kept.append(b"x" * (megabytes * 1_000_000))
    return os.getpid()


def fail(message, place):
    raise RuntimeError(message)


def fail_beside_another(argument, place):
    """Two of these start together. The second to arrive raises, unless the first has ended."""
    folder, message = argument
    try:
        Path(folder, "in use").touch(exist_ok=False)
    except FileExistsError:
        Path(folder, "collided").touch()
        raise RuntimeError(message) from None
    while not Path(folder, "collided").exists():
        time.sleep(0.01)
    Path(folder, "in use").unlink()
    return os.getpid()


def index_on_gpu(index, place):
    import torch

    return torch.arange(3, device="cuda")[torch.tensor([index], device="cuda")].item()
