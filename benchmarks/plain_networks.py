"""The same short fit of a network: through the product's `fit`, and in plain PyTorch.

Both start from the same weights and see the same batches, so they must give the same losses.
"""

import resource
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

import harness
from harness.kits.cnn import feed
from harness.kits.cnn.building import construct


class Work(NamedTuple):
    model: harness.Model
    slots: int
    side: int
    classes: int
    batches: int
    """In an epoch."""
    patches_per_cut: int = 1
    missing: int = 0
    """How many samples short of full batches an epoch is."""

    def training(self) -> harness.Training:
        """Noise, with equally many samples of each class."""
        count = self.batches * self.model.batch_size(self.patches_per_cut) - self.missing
        shape = (count, self.slots, self.side, self.side)
        pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        cuts = np.arange(count) // self.patches_per_cut
        samples = harness.Samples.of(pixels)
        return harness.Training(samples, cuts % self.classes, cuts, cuts, cuts, self.classes)

    def warm_up(self) -> "Work":
        """One step, which loads the code and touches the memory, as a worker's first fold does."""
        return self._replace(
            model=self.model.model_copy(update={"epochs": 1}), batches=1, missing=0
        )


class Run(NamedTuple):
    seconds: float
    peak: float
    """The most gigabytes that the process has held."""
    losses: list[float]
    """Of each epoch."""

    @classmethod
    def of(cls, seconds: float, losses: list[float]) -> "Run":
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        unit = 1 if sys.platform == "darwin" else 1024
        return cls(seconds, peak * unit / 1e9, losses)

    def agrees(self, other: "Run", drift: float = 1e-3) -> bool:
        """To rounding in the first epoch, and within `drift` once training has amplified it."""
        gaps = np.abs(np.divide(self.losses, other.losses) - 1)
        return bool(gaps[0] < 1e-4 and gaps.max() < drift)


def warmed(side: Callable[..., Run], work: Work, *args: Any) -> Run:
    side(work.warm_up(), *args)
    return side(work, *args)


def ours(work: Work) -> Run:
    """All of `fit` is timed: scaling, building the network, drawing its weights, and the steps."""
    train, context = work.training(), harness.Context(threads=torch.get_num_threads())
    started = time.perf_counter()
    work.model.fit(train, context)
    return Run.of(time.perf_counter() - started, context.log.curves["loss"])


def plain(work: Work, rewrite: Callable[[Any], nn.Module], fused: bool = False) -> Run:
    """`rewrite` turns the product's network, as it starts out, into the usual one.

    So this side gains from the product's fast drawing of weights, and `rewrite` is not timed.
    """
    model, train = work.model, work.training()
    started = time.perf_counter()
    scaling = feed.Scaling.of(*model.scaling(train), "cpu")
    inputs = scaling(torch.from_numpy(train.samples.pixels()))
    labels = torch.from_numpy(train.labels)
    network = construct(model.build, train.samples.shape[1:], work.classes, harness.Context())
    with torch.no_grad():
        model.calibrate(network, scaling(feed.calibration_samples(train.samples, "cpu")))
        building = time.perf_counter() - started
        network = rewrite(in_stock_layers(network))
    orders = feed.epochs(train, False, np.random.default_rng(0))

    started = time.perf_counter()
    optimiser = torch.optim.SGD(
        network.parameters(),
        model.rate,
        model.momentum,
        weight_decay=model.weight_decay,
        fused=fused,
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: model.schedule(step / work.batches)
    )
    losses = [0.0] * model.epochs
    for epoch in range(model.epochs):
        for batch in torch.from_numpy(next(orders)).tensor_split(work.batches):
            optimiser.zero_grad()
            loss = nn.functional.cross_entropy(network(inputs[batch]), labels[batch])
            loss.backward()
            optimiser.step()
            schedule.step()
            losses[epoch] += loss.item() * len(batch) / len(labels)
    return Run.of(building + time.perf_counter() - started, losses)


def in_stock_layers(network: nn.Module) -> nn.Module:
    """The same weights in torch's own layers."""
    for layer in network.modules():
        if isinstance(layer, harness.FusedSequential):
            layer.__class__ = nn.Sequential
        elif isinstance(layer, harness.WideLinear):
            layer.__class__ = nn.Linear
    return network


def for_plain_flatten(layer: nn.Linear, maps: int) -> None:
    """Reorder a dense layer's inputs from pixel by pixel to map by map."""
    by_pixel = layer.weight.view(layer.out_features, -1, maps)
    layer.weight = nn.Parameter(by_pixel.transpose(1, 2).flatten(1))
