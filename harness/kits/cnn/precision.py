"""Which arithmetic a network trains in."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from harness.kits.cnn.blocks import all_compiled
from harness.kits.cnn.kernels.simd import FEATURES


def has_bfloat16(device: str) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if torch.device(device).type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device == "cpu" and "+avx512bf16" in FEATURES


def choose(asked: str, network: nn.Module, slots: int, bits: int, device: str) -> str:
    """bfloat16 pays only for convolutions that the compiled blocks leave, and holds 8 bits.

    That is too few for a learned convolution of the pixels themselves, whose output mixes a trace
    of one grey level with the scene's brightness. It needs fixed filters in front.
    """
    inputs = [layer.in_channels for layer in network.modules() if isinstance(layer, nn.Conv2d)]
    safe = bits <= 8 and min(inputs, default=0) > slots
    reduced = asked == "auto" and safe and not all_compiled(network) and has_bfloat16(device)
    return "bfloat16" if reduced else "float32"


@contextmanager
def repeatable() -> Iterator[None]:
    """Keep cuDNN from timing its algorithms, from racing, and from rounding to 11 bits."""
    with torch.backends.cudnn.flags(True, benchmark=False, deterministic=True, allow_tf32=False):
        yield
