"""The network of the dating study: a branch per position, then three dense layers."""

from collections import OrderedDict
from typing import Literal

import numpy as np
from pydantic import Field
from torch import Tensor, nn

import harness

from .flatten import Flatten

SMALLEST = 28
"""The side of the smallest patch that leaves a branch any output."""


def branches(slots: int) -> nn.Sequential:
    """A convolution with a group for each slot is so many independent branches."""
    layers = nn.Sequential()
    for inputs, maps, kernel, pool, stride in [
        (1, 8, 7, 4, 2),
        (8, 16, 5, 3, 1),
        (16, 32, 3, 2, 1),
    ]:
        conv = nn.Conv2d(slots * inputs, slots * maps, kernel, groups=slots, bias=False)
        layers.extend([conv, nn.ReLU(), nn.MaxPool2d(pool, stride)])
    return layers


def output_side(side: int) -> int:
    return (side - 10) // 2 - 8


class AgeCnn(harness.Model):
    """The dating study's CNN: three convolutions a branch, and a very wide dense layer."""

    name = "age-cnn"
    variants = ({"branches": "multi"}, {"branches": "single"})

    branches: Literal["multi", "single"] = "multi"
    """An independent branch for each slot, or one branch that is fed every patch."""
    recipe: Literal["default", "published"] = "default"
    """`published`: weights from N(0, 0.08), pixels in [0, 1], and the loss on the softmax."""
    batch: int = Field(11, ge=1)
    """The most samples in a step; with one branch, times the patcher's slots."""
    weight_decay: float = Field(0.005, ge=0)
    """The L2 penalty on every parameter."""

    def reads(self) -> harness.Reads:
        return "slots" if self.branches == "multi" else "patches"

    def build(self, slots: int, height: int, width: int, classes: int) -> nn.Module:
        if min(height, width) < SMALLEST:
            raise harness.Inapplicable(
                f"age-cnn needs patches of {SMALLEST} px or more, not {height}x{width}"
            )
        features = slots * 32 * output_side(height) * output_side(width)
        dense = nn.Sequential(
            *(nn.Linear(features, 1024), nn.ReLU(), nn.Linear(1024, 256), nn.ReLU()),
            nn.Linear(256, classes),
        )
        network = nn.Sequential(
            OrderedDict(branches=branches(slots), flatten=Flatten(), dense=dense)
        )
        if self.recipe == "published":
            for parameter in network.parameters():
                nn.init.normal_(parameter, std=0.08)
        return network

    def scaling(self, train: harness.Training) -> tuple[float, float]:
        if self.recipe == "published":
            return 0.0, float(np.iinfo(train.samples[:1].pixels().dtype).max)
        return super().scaling(train)

    def batch_size(self, patches_per_cut: int) -> int:
        return self.batch * patches_per_cut

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return super().loss(logits.softmax(1) if self.recipe == "published" else logits, labels)


@harness.hookimpl
def harness_models() -> list[type[harness.Model]]:
    return [AgeCnn]
