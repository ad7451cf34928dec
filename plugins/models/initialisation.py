"""Starting weights from which a few hundred steps of SGD find a faint trace."""

import math

import torch
from torch import Tensor, nn

import harness

MOST_GAIN = 30
"""Of the first filters, for patches that are all but flat."""


@torch.no_grad()
def draw(layer: nn.Conv2d | nn.Linear, gain: float) -> None:
    """Weights that multiply the mean square of their input by `gain`, and no bias."""
    bound = math.sqrt(3 * gain / math.prod(layer.weight.shape[1:]))
    if isinstance(layer, harness.WideLinear):
        layer.draw_uniform(bound)
    else:
        nn.init.uniform_(layer.weight, -bound, bound)
    if layer.bias is not None:
        layer.bias.zero_()


@torch.no_grad()
def normalise_first_filters(first: nn.Conv2d, inputs: Tensor, power: float) -> None:
    """Give the first filters a mean of zero, and each group's output a mean square of `power`.

    Otherwise the scene's brightness hides a trace of a few grey levels.
    """
    first.weight.sub_(first.weight.mean((1, 2, 3), keepdim=True))
    _set_power(first, inputs, power, first.groups)


@torch.no_grad()
def normalise_colour_filters(first: nn.Conv2d, inputs: Tensor, power: float) -> None:
    """The same for red, green and blue, with half of the filters blind to what is grey.

    Otherwise the scene, which the channels share, hides a trace between them.
    """
    first.weight.sub_(first.weight.mean((2, 3), keepdim=True))
    between_channels = first.weight[first.out_channels // 2 :]
    between_channels.sub_(between_channels.mean(1, keepdim=True))
    _set_power(first, inputs, power, 2)


def _set_power(first: nn.Conv2d, inputs: Tensor, power: float, parts: int) -> None:
    """The filters are scaled in so many equal parts."""
    # Without padding, whose edge would respond to brightness.
    maps = (nn.functional.conv2d(x, first.weight, groups=first.groups) for x in inputs.split(8))
    squares = torch.cat([each.square().mean((2, 3)) for each in maps])
    found = squares.view(len(inputs), parts, -1).mean((0, 2))
    gain = (power / found).sqrt().clamp(max=MOST_GAIN)
    first.weight.mul_(gain.repeat_interleave(first.out_channels // parts).view(-1, 1, 1, 1))
