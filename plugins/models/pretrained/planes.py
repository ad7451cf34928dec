"""What a pretrained network is shown in place of the pixels, whose content would hide the traces.

The input is (batch, 1 or 3, height, width), in units of about one step of noise. Each plane is
squashed to the range of the photographs that such a network was trained on.
"""

import torch
from torch import Tensor, nn

from ..residual_network import GREY

RANGE = 3.0
FINE, COARSE = 2.0, 16.0
"""The values at which a squashed plane is half saturated."""


def squashed(values: Tensor, knee: float = FINE) -> Tensor:
    return RANGE * nn.functional.softsign(values / knee)


def grey(pixels: Tensor) -> Tensor:
    if pixels.shape[1] == 1:
        return pixels
    return (pixels * pixels.new_tensor(GREY).view(3, 1, 1)).sum(1, keepdim=True)


def residual(planes: Tensor) -> Tensor:
    """Each pixel less the mean of its eight neighbours."""
    padded = nn.functional.pad(planes, (1, 1, 1, 1), mode="replicate")
    rows = padded[..., :-2, :] + padded[..., 1:-1, :] + padded[..., 2:, :]
    return (9 * planes - rows[..., :-2] - rows[..., 1:-1] - rows[..., 2:]) / 8


def colour_residuals(pixels: Tensor) -> Tensor:
    """Three planes, of the differences between channels. Their levels are the scene's colours."""
    return squashed(residual(pixels - torch.roll(pixels, 1, 1)))
