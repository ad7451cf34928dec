"""The same few steps of a network: through the product's `fit`, and in plain PyTorch.

The training side is one batch, so that both start from the same weights, see the same samples in
every step, and must give the same losses.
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
    patches_per_cut: int = 1

    def training(self) -> harness.Training:
        count = self.model.batch_size(self.patches_per_cut)
        shape = (count, self.slots, self.side, self.side)
        pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        cuts = np.arange(count) // self.patches_per_cut
        samples = harness.Samples.of(pixels)
        return harness.Training(samples, cuts % self.classes, cuts, cuts, cuts, self.classes)


class Run(NamedTuple):
    step: float
    """The median seconds of a step, without the first."""
    peak: float
    """The most gigabytes that the process has held."""
    losses: list[float]

    @classmethod
    def of(cls, stamps: list[float], losses: list[float]) -> "Run":
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        unit = 1 if sys.platform == "darwin" else 1024
        return cls(float(np.median(np.diff(stamps))), peak * unit / 1e9, losses)

    def agrees(self, other: "Run") -> bool:
        return np.allclose(self.losses, other.losses, rtol=1e-3, atol=1e-5)


def ours(work: Work) -> Run:
    stamps = []

    class TimedLog(type(harness.Context().log)):  # type: ignore[misc]
        def epoch(self, **values: float) -> None:
            stamps.append(time.perf_counter())
            super().epoch(**values)

    context = harness.Context(threads=torch.get_num_threads(), log=TimedLog())
    work.model.fit(work.training(), context)
    return Run.of(stamps, context.log.curves["loss"])


def plain(work: Work, rewrite: Callable[[Any], nn.Module], fused: bool = False) -> Run:
    """`rewrite` turns the product's network, as it starts out, into the usual one."""
    model, train = work.model, work.training()
    scaling = feed.Scaling.of(*model.scaling(train), "cpu")
    inputs = scaling(torch.from_numpy(train.samples.pixels()))
    labels = torch.from_numpy(train.labels)
    network = construct(model.build, train.samples.shape[1:], work.classes, "training")
    with torch.no_grad():
        model.calibrate(network, scaling(feed.few(train.samples, "cpu")))
        network = rewrite(network)
    optimiser = torch.optim.SGD(
        network.parameters(),
        model.rate,
        model.momentum,
        weight_decay=model.weight_decay,
        fused=fused,
    )
    criterion = nn.CrossEntropyLoss(1 / labels.bincount())
    stamps, losses = [], []
    for _ in range(model.epochs):
        optimiser.zero_grad()
        loss = criterion(network(inputs), labels)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
        stamps.append(time.perf_counter())
    return Run.of(stamps, losses)


def for_plain_flatten(layer: nn.Linear, maps: int) -> None:
    """Reorder a dense layer's inputs from pixel by pixel to map by map."""
    by_pixel = layer.weight.view(layer.out_features, -1, maps)
    layer.weight = nn.Parameter(by_pixel.transpose(1, 2).flatten(1))
