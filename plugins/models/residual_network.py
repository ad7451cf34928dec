"""The layers of `residual-cnn`: fixed residual filters, a few convolutions, a global mean."""

import torch
from torch import Tensor, nn

_LEVEL = [[0, 0, 0], [0, 8, 0], [0, 0, 0]]
_ACROSS = [[0, 0, 0], [0, -8, 8], [0, 0, 0]]
_DOWN = [[0, 0, 0], [0, -8, 0], [0, 8, 0]]
_AROUND = [[-1, -1, -1], [-1, 8, -1], [-1, -1, -1]]

RESIDUALS = [(kernel, knee) for knee in (2, 16) for kernel in (_ACROSS, _DOWN, _AROUND)]
"""Each filter in eighths, with the response at which it is half saturated. The knees are powers
of two, so that bfloat16 holds the weights exactly."""
LEVELS = [(_LEVEL, 2), (_LEVEL, 32)]
BLOCKS = [(32, 3, 2), (32, 1, 1), (48, 3, 2), (64, 3, 1), (64, 3, 2), (160, 1, 1)]
"""For each convolution: maps out, the kernel's side and the stride."""


class Residuals(nn.Module):
    """Fixed filters, each squashed, so that one grey level of noise counts beside a black edge."""

    kernels: Tensor

    def __init__(self, intensity: bool) -> None:
        super().__init__()
        bank = RESIDUALS + LEVELS * intensity
        kernels = [torch.tensor([kernel]) / (8 * knee) for kernel, knee in bank]
        self.register_buffer("kernels", torch.stack(kernels))

    def forward(self, inputs: Tensor) -> Tensor:
        maps = nn.functional.conv2d(inputs, self.kernels.to(memory_format=torch.channels_last))
        return nn.functional.softsign(maps)


class GlobalMean(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        # Channels last here keeps the gradient channels-last, as the convolutions want it.
        return maps.permute(0, 2, 3, 1).mean((1, 2), dtype=torch.float32)


class Network(nn.Module):
    """Takes patches of any size."""

    def __init__(self, classes: int, intensity: bool) -> None:
        super().__init__()
        residuals = Residuals(intensity)
        self.features, maps = nn.Sequential(residuals), len(residuals.kernels)
        for out, side, stride in BLOCKS:
            conv = nn.Conv2d(maps, out, side, stride, side // 2, bias=False)
            self.features.extend([conv, nn.BatchNorm2d(out), nn.ReLU(inplace=True)])
            maps = out
        self.features.extend([GlobalMean(), nn.BatchNorm1d(maps, affine=False)])
        self.head = nn.Linear(maps, classes)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.features(inputs))
