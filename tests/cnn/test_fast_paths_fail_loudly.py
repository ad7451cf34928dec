"""Where a fast path cannot keep torch's behaviour, the network must not silently differ."""

import pytest
import torch
from torch import nn

import harness
from harness.kits.cnn.building import accelerate, forward


def block():
    return nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2))


def test_a_nan_is_not_swallowed():
    network = accelerate(block(), harness.Context())
    assert forward(network, torch.full((1, 1, 8, 8), torch.nan)).isnan().all()


def test_writing_through_a_view_that_is_a_copy_is_an_error():
    class Centred(nn.Module):
        def __init__(self):
            super().__init__()
            self.block = block()

        def forward(self, inputs):
            maps = self.block(inputs).clone()
            maps.view(len(maps), -1).sub_(1)
            return maps

    with pytest.raises(RuntimeError, match="contiguous"):
        forward(accelerate(Centred(), harness.Context()), torch.rand(2, 1, 8, 8))
