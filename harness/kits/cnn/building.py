"""Calls a plugin's `build`. The network that it gives is never rewritten."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import nn

from harness.core.method import Context
from harness.kits.cnn import precision
from harness.kits.cnn.blocks import FusedSequential
from harness.kits.cnn.wide import WideLinear

Builder = Callable[[int, int, int, int], nn.Module]
Shape = tuple[int, int, int]
"""(slots, height, width) of a sample."""


@contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """Torch's generators start from the seed inside, and go on undisturbed outside."""
    cards = [device] if torch.device(device).type == "cuda" else []
    with torch.random.fork_rng(cards):
        torch.default_generator.manual_seed(seed)
        for card in cards:
            torch.cuda.set_rng_state(torch.Generator(card).manual_seed(seed).get_state(), card)
        yield


def input_shape(shape: Shape, channels: int) -> Shape:
    """A network takes the channels of its slots along one axis."""
    slots, height, width = shape
    return slots * channels, height, width


def construct(
    build: Builder, shape: Shape, classes: int, context: Context, channels: int = 1
) -> nn.Module:
    """The plugin's network on the context's device, with its lazy layers sized."""
    precision.reset()
    with seeded(context.seed):
        network = build(*shape, classes)
        precision.reset()
        if any(map(nn.parameter.is_lazy, network.parameters())):
            with torch.no_grad():
                network.eval()(torch.zeros(1, *input_shape(shape, channels)))
    for layer in network.modules():
        if isinstance(layer, FusedSequential | WideLinear):
            layer.threads = context.threads
    return network.to(context.device)
