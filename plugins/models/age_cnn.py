"""The network of the dating study: a branch per position, then three dense layers."""

import math
from collections import OrderedDict
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field
from torch import Tensor, nn

import harness

from .flatten import FlattenByMap
from .initialisation import draw, normalise_first_filters

BRANCH = [(1, 8, 7, 4, 2), (8, 16, 5, 3, 1), (16, 32, 3, 2, 1)]
"""For each block: maps in, maps out, the kernel's side, the pool's side and the pool's stride."""
SMALLEST = 28
"""The side of the smallest patch that leaves a branch any output."""
STEADY_FEATURES = 1024
"""A step moves the first dense layer's output in proportion to its inputs' summed squares.
The default recipe scales the pixels so that this sum is as for so many features of unit size,
whatever the patch size and the number of branches: one learning rate then suits them all."""


def branches(slots: int) -> nn.Sequential:
    """A convolution with a group for each slot is so many independent branches."""
    layers = harness.FusedSequential(by_map=True)
    for inputs, maps, kernel, pool, stride in BRANCH:
        conv = nn.Conv2d(slots * inputs, slots * maps, kernel, groups=slots, bias=False)
        layers.extend([conv, nn.ReLU(), nn.MaxPool2d(pool, stride)])
    return layers


def features(slots: int, height: int, width: int) -> int:
    return slots * 32 * ((height - 10) // 2 - 8) * ((width - 10) // 2 - 8)


def initialise(network: nn.Module) -> None:
    layers = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
    wide = layers[len(BRANCH)]
    for layer in layers:
        draw(layer, layer.weight.shape[1] / STEADY_FEATURES / 4 if layer is wide else 1)


class AgeCnn(harness.Model):
    """The dating study's CNN: three convolutions a branch, and a very wide dense layer."""

    name = "age-cnn"
    variants = ({"branches": "multi"}, {"branches": "single"})

    branches: Literal["multi", "single"] = "multi"
    """An independent branch for each slot, or one branch that is fed every patch."""
    recipe: Literal["default", "published"] = "default"
    """`published`: N(0, 0.08) weights, pixels in [0, 1], loss on the softmax, a constant rate."""
    batch: int = Field(11, ge=1)
    """The most samples in a step; with one branch, times the patcher's slots."""
    weight_decay: float = Field(0.005, ge=0)
    """The L2 penalty on every parameter."""

    def reads(self) -> harness.Reads:
        return "slots" if self.branches == "multi" else "patches"

    def canonical(self, workload: harness.Workload) -> Self:
        """With one slot, both values of `branches` give the same network and the same batches."""
        if workload.patcher_slots == 1:
            return self.model_copy(update={"branches": "multi"})
        return self

    def build(self, slots: int, height: int, width: int, classes: int) -> nn.Module:
        if min(height, width) < SMALLEST:
            raise harness.Inapplicable(
                f"age-cnn needs patches of {SMALLEST} px or more, not {height}x{width}; "
                "raise the patcher's size"
            )
        dense = nn.Sequential(
            *(harness.WideLinear(features(slots, height, width), 1024, after_relu=True), nn.ReLU()),
            *(harness.WideLinear(1024, 256), nn.ReLU()),
            nn.Linear(256, classes),
        )
        parts = {"branches": branches(slots), "flatten": FlattenByMap(), "dense": dense}
        network = nn.Sequential(OrderedDict(parts))
        if self.recipe == "published":
            for parameter in network.parameters():
                nn.init.normal_(parameter, std=0.08)
        else:
            initialise(network)
        return network

    def scaling(self, train: harness.Training) -> tuple[Any, Any]:
        if self.recipe == "published":
            return 0, np.iinfo(train.samples[:1].pixels().dtype).max
        mean, spread = super().scaling(train)
        return mean, spread * math.sqrt(features(*train.samples.shape[1:]) / STEADY_FEATURES)

    def calibrate(self, network: Any, inputs: Tensor) -> None:
        if self.recipe == "default":
            power = STEADY_FEATURES / features(*inputs.shape[1:])
            normalise_first_filters(network.branches[0], inputs, power)

    def batch_size(self, patches_per_cut: int) -> int:
        return self.batch * patches_per_cut

    def schedule(self, epoch: float) -> float:
        """At a constant rate, a fit that has learned can relapse just before it is scored."""
        return min(1, 2 - 2 * epoch / self.epochs) if self.recipe == "default" else 1.0

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return super().loss(logits.softmax(1) if self.recipe == "published" else logits, labels)


@harness.hookimpl
def harness_models() -> list[type[harness.Model]]:
    return [AgeCnn]
