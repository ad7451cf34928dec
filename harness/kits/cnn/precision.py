"""Which arithmetic a network trains in."""

from typing import Any

import torch

from harness.kits.cnn.kernels.simd import FEATURES


def has_bfloat16(device: str) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if torch.device(device).type == "cuda":
        # A cluster's client may have no GPU. A worker whose card is older refuses the fold.
        return not torch.cuda.is_available() or torch.cuda.get_device_capability(device) >= (8, 0)
    return device == "cpu" and "+avx512bf16" in FEATURES


def reset() -> None:
    """Make float32 mean all of its bits, and keep cuDNN from timing and racing its algorithms.

    These settings belong to the process, so an earlier plugin may have changed them. They are not
    restored: torch refuses to read them once its older and newer ways to set them have been mixed.
    """
    backends: Any = torch.backends
    cudnn, mkldnn = backends.cudnn, backends.mkldnn
    # Each library's operations inherit from these unless they have a setting of their own.
    for settings in (backends, cudnn, mkldnn.conv, mkldnn.rnn):
        settings.fp32_precision = "ieee"
    torch.set_float32_matmul_precision("highest")
    torch.set_default_dtype(torch.float32)
    cudnn.allow_tf32, cudnn.benchmark, cudnn.deterministic = False, False, True
