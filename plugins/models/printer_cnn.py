"""The networks of the printer study: one to three convolution blocks and a dense layer."""

from typing import Any

from pydantic import Field
from torch import Tensor, nn

import harness

from .flatten import Flatten
from .initialisation import draw, normalise_colour_filters, normalise_first_filters

BLOCKS = [(32, nn.MaxPool2d), (32, nn.MaxPool2d), (64, nn.AvgPool2d)]
STEADY_SQUARES = 16_384
"""The dense layer's inputs start with a sum of squares of about this at most, however many they
are, since its steps grow with that sum."""


class PrinterCnn(harness.Model):
    """The printer study's CNN: blocks of convolution, ReLU and pooling, then one dense layer."""

    name = "printer-cnn"
    variants = ({"depth": 1}, {"depth": 2}, {"depth": 3})
    uses_colour = True

    depth: int = Field(3, ge=1, le=3)
    """The number of blocks: the study's networks of 7, 10 and 13 layers."""
    epochs: int = Field(30, ge=1)
    """Passes over the training side. The last one is scored."""
    batch: int = Field(100, ge=1)
    """The most samples in a step."""
    rate: float = Field(0.001, gt=0)
    """The learning rate at the start."""
    weight_decay: float = Field(0.004, ge=0)
    """The L2 penalty on every parameter."""
    drop_every: int = Field(10, ge=1)
    """The rate falls to a tenth after this many epochs, again and again."""

    def build(self, slots: int, height: int, width: int, classes: int) -> nn.Module:
        smallest = max(2**self.depth, 5)
        if min(height, width) < smallest:
            raise harness.Inapplicable(
                f"printer-cnn of depth {self.depth} needs patches of {smallest} px or more, "
                f"not {height}x{width}; raise the patcher's size"
            )
        network, maps = harness.FusedSequential(), slots
        for out, pool in BLOCKS[: self.depth]:
            conv = nn.Conv2d(maps, out, 5, padding=2)
            draw(conv, 2)
            network.extend([conv, nn.ReLU(), pool(2)])
            maps = out
        features = maps * (height >> self.depth) * (width >> self.depth)
        return network.extend([Flatten(), harness.WideLinear(features, classes)])

    def calibrate(self, network: Any, inputs: Tensor) -> None:
        normalise = normalise_colour_filters if inputs.shape[1] == 3 else normalise_first_filters
        normalise(network[0], inputs, min(2, STEADY_SQUARES / network[-1].in_features))

    def schedule(self, epoch: float) -> float:
        return 0.1 ** (epoch // self.drop_every)


@harness.hookimpl
def harness_models() -> list[type[harness.Model]]:
    return [PrinterCnn]
