"""Small models and planted signals for the tests of the network kit."""

import numpy as np
import pytest
import torch
from torch import nn

import harness

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


class Viewing(nn.Module):
    """A pickle in the tests names this class."""

    def __init__(self, slots, height, width, classes):
        super().__init__()
        self.maps = nn.Sequential(nn.Conv2d(slots, 8, 3), nn.ReLU(), nn.MaxPool2d(2))
        self.hidden = nn.Linear(8 * ((height - 2) // 2) * ((width - 2) // 2), 64)
        self.drop, self.out = nn.Dropout(0.1), nn.Linear(64, classes)

    def forward(self, x):
        x = self.maps(x)
        return self.out(self.drop(self.hidden(x.view(x.size(0), -1)).relu()))


class Tiny(harness.Model):
    """Written as most people would: a convolution block, then `view` and dense layers."""

    name = "tiny"
    epochs: int = 3
    batch: int = 16

    def build(self, slots, height, width, classes):
        return Viewing(slots, height, width, classes)


class Differences(nn.Module):
    def forward(self, x):
        across = torch.tensor([[0.0, 0], [-1, 1]], device=x.device)
        steps = nn.functional.conv2d(x, torch.stack([across, across.T])[:, None])
        return nn.functional.softsign(16 * steps)


class Normed(harness.Model):
    """With fixed filters in front, it trains in bfloat16 where there is that."""

    name = "normed"
    bfloat16_safe = True
    epochs: int = 3
    batch: int = 16

    def build(self, slots, height, width, classes):
        block = [Differences(), nn.Conv2d(2, 8, 3), nn.BatchNorm2d(8), nn.ReLU()]
        return nn.Sequential(*block, nn.Flatten(), nn.LazyLinear(classes))


def planted(count, *, seed=0, side=16, level=100, strength=3, noise=2, dtype=np.uint8, labels=None):
    """Noise, and on class 1 a fixed pattern of so many grey levels."""
    labels = np.arange(count) % 2 if labels is None else labels
    pattern = np.random.default_rng(99).integers(0, 2, (side, side)) * strength
    grain = np.random.default_rng(seed).normal(0, noise, (count, side, side)).round()
    pixels = level + grain + labels[:, None, None] * pattern
    return harness.Training.of(pixels.astype(dtype), labels)


def accuracy(model, fitted, test, context):
    return (model.score(fitted, test.samples, context).argmax(1) == test.labels).mean()


def workload(side=16, slots=1, **changes):
    sizes = {"train_samples": 200, "test_samples": 50, "train_images": 200, "classes": 2}
    shape = {"slots": slots, "height": side, "width": side, "patcher_slots": slots}
    return harness.Workload(**sizes | shape | changes)
