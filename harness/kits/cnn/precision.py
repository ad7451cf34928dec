"""Which arithmetic a network trains in."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from harness.kits.cnn.kernels.simd import FEATURES


def has_bfloat16(device: str) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if torch.device(device).type == "cuda":
        # A cluster's client may have no GPU. A worker whose card is older refuses the fold.
        return not torch.cuda.is_available() or torch.cuda.get_device_capability(device) >= (8, 0)
    return device == "cpu" and "+avx512bf16" in FEATURES


def choose(allowed: bool, bits: int, device: str) -> str:
    """bfloat16 holds 8 bits, so deeper pixels would lose their detail."""
    return "bfloat16" if allowed and bits <= 8 and has_bfloat16(device) else "float32"


@contextmanager
def repeatable() -> Iterator[None]:
    """Keep cuDNN from timing its algorithms, from racing, and from rounding to 11 bits."""
    with torch.backends.cudnn.flags(True, benchmark=False, deterministic=True, allow_tf32=False):
        yield
