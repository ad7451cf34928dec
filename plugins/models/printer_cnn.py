"""The networks of the printer study: one to three convolution blocks and a dense layer."""

from pydantic import Field
from torch import nn

import harness

from .flatten import Flatten

BLOCKS = [(32, nn.MaxPool2d), (32, nn.MaxPool2d), (64, nn.AvgPool2d)]


class PrinterCnn(harness.Model):
    """The printer study's CNN: blocks of convolution, ReLU and pooling, then one dense layer."""

    name = "printer-cnn"
    variants = ({"depth": 1}, {"depth": 2}, {"depth": 3})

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
        if min(height, width) < 2**self.depth:
            raise harness.Inapplicable(
                f"printer-cnn of depth {self.depth} needs patches of {2**self.depth} px or more, "
                f"not {height}x{width}"
            )
        network, maps = nn.Sequential(), slots
        for out, pool in BLOCKS[: self.depth]:
            network.extend([nn.Conv2d(maps, out, 5, padding=2), nn.ReLU(), pool(2)])
            maps = out
        features = maps * (height >> self.depth) * (width >> self.depth)
        return network.extend([Flatten(), nn.Linear(features, classes)])

    def schedule(self, epoch: float) -> float:
        return 0.1 ** (epoch // self.drop_every)


@harness.hookimpl
def harness_models() -> list[type[harness.Model]]:
    return [PrinterCnn]
