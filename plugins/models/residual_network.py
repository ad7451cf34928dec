"""The layers of `residual-cnn`: fixed residual filters, a few convolutions, global pooling."""

from typing import Any, NamedTuple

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
GREY = (0.25, 0.5, 0.25)
COLOUR_DIFFERENCES = [(1, -1, 0), (0, -1, 1)]
"""Weights on red, green and blue, again powers of two. Only the residuals of the differences are
taken: their levels are the colours of the scene."""
CONVOLUTIONS = [(3, 2), (1, 1), (3, 2), (3, 1), (3, 2), (1, 1)]
"""The kernel's side and the stride of each."""


class Architecture(NamedTuple):
    """What differs between networks, and is read back from saved weights."""

    widths: tuple[int, ...] = (24, 24, 32, 32, 64, 256)
    """The maps that each convolution gives: few while they are large, since those take the time."""
    rms: bool = False
    """True for the network after its refit. Release 0.2.0 pooled only the mean."""


class Residuals(nn.Module):
    """Fixed filters, each squashed, so that one grey level of noise counts beside a black edge."""

    kernels: Tensor

    def __init__(self, intensity: bool, colour: bool) -> None:
        super().__init__()
        grey_bank = RESIDUALS + LEVELS if intensity else RESIDUALS
        banks: list[tuple[tuple[float, ...], Any]] = [(GREY if colour else (1,), grey_bank)]
        if colour:
            banks += [(mix, RESIDUALS) for mix in COLOUR_DIFFERENCES]
        kernels = [
            torch.tensor(mix).view(-1, 1, 1) * torch.tensor(kernel) / (8 * knee)
            for mix, bank in banks
            for kernel, knee in bank
        ]
        self.register_buffer("kernels", torch.stack(kernels))

    def forward(self, inputs: Tensor) -> Tensor:
        maps = nn.functional.conv2d(inputs, self.kernels.to(memory_format=torch.channels_last))
        return nn.functional.softsign(maps)


class GlobalPooling(nn.Module):
    """Each map's mean and, with `rms`, its root mean square.

    The second tells a trace that is strong in one place from one that is weak everywhere.
    """

    def __init__(self, rms: bool) -> None:
        super().__init__()
        self.rms = rms

    def forward(self, maps: Tensor) -> Tensor:
        # Channels last here keeps the gradient channels-last, which the convolutions run fastest.
        maps = maps.permute(0, 2, 3, 1).float()
        pooled = [maps.mean((1, 2))]
        if self.rms:
            pooled.append((maps.square().mean((1, 2)) + 1e-6).sqrt())
        return torch.cat(pooled, 1)


class Network(nn.Module):
    """Takes patches of any size."""

    def __init__(
        self, classes: int, intensity: bool, architecture: Architecture, colour: bool = False
    ) -> None:
        super().__init__()
        residuals = Residuals(intensity, colour)
        self.features, maps = nn.Sequential(residuals), len(residuals.kernels)
        for out, (side, stride) in zip(architecture.widths, CONVOLUTIONS, strict=True):
            conv = nn.Conv2d(maps, out, side, stride, side // 2, bias=False)
            self.features.extend([conv, nn.BatchNorm2d(out), nn.ReLU(inplace=True)])
            maps = out
        self.features.extend([GlobalPooling(rms=False), nn.BatchNorm1d(maps, affine=False)])
        self.head = nn.Linear(maps, classes)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        if architecture.rms:
            self.pool_rms()

    def pool_rms(self) -> None:
        """Pool twice the features, unnormalised, into a new head whose weights are still to set."""
        del self.features[-2:]
        self.features.append(GlobalPooling(rms=True))
        maps, classes = self.head.in_features, self.head.out_features
        self.head = nn.Linear(2 * maps, classes, device=self.head.weight.device)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.features(inputs))
