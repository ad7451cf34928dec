"""A user's network trains exactly as it does in a plain PyTorch loop."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import harness
from harness.kits.cnn import feed
from support.networks import DEVICES, Tiny, planted, workload


class StandardisedConv(nn.Conv2d):
    def forward(self, x):
        weight = self.weight - self.weight.mean((1, 2, 3), keepdim=True)
        return nn.functional.conv2d(x, weight, self.bias, padding=1)


class Unusual(nn.Module):
    """Subclasses, hooks, reused and tied layers, weights that are read, views that are written."""

    def __init__(self, classes):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2))
        self.reused = nn.Sequential(StandardisedConv(8, 8, 3), nn.ReLU())
        self.reused[1].register_forward_hook(lambda layer, inputs, out: out - 0.1)
        self.wide, self.tied = nn.Linear(392, 392), nn.Linear(392, 392)
        self.tied.weight = self.wide.weight
        self.rates = torch.linspace(0, 0.1, 3).tolist()
        self.head = nn.Linear(392, classes)

    def forward(self, x):
        maps = self.reused(self.reused(self.stem(x)))
        maps.view(len(maps), -1).mul_(1 - self.rates[1])
        hidden = self.wide(maps.view(len(maps), -1)) / self.wide.weight.detach().norm()
        return self.head(self.tied(hidden.tanh()))


class UnusualModel(harness.Model):
    name = "unusual"
    epochs: int = 3
    batch: int = 8

    def build(self, slots, height, width, classes):
        return Unusual(classes)


@pytest.mark.parametrize("device", DEVICES)
def test_the_weights_equal_those_of_a_plain_loop_bit_for_bit(device):
    model, train = UnusualModel(), planted(24)
    assert model.cost(workload()).seconds > 0
    fitted = model.fit(train, harness.Context(seed=5, device=device))

    torch.manual_seed(5)
    plain = Unusual(2).to(device)
    sgd = torch.optim.SGD(plain.parameters(), 0.01, 0.9, weight_decay=0.0005)
    inputs = fitted.scaling(torch.from_numpy(train.samples.pixels()).to(device))
    labels = torch.from_numpy(train.labels).to(device)
    orders = feed.epochs(train, False, np.random.default_rng(5))
    for _ in range(model.epochs):
        for rows in torch.from_numpy(next(orders)).chunk(3):
            sgd.zero_grad()
            nn.functional.cross_entropy(plain(inputs[rows]), labels[rows]).backward()
            sgd.step()

    assert list(map(type, fitted.network.modules())) == list(map(type, plain.modules()))
    torch.testing.assert_close(fitted.network.state_dict(), plain.state_dict(), rtol=0, atol=0)


def test_a_fitted_network_that_release_0_2_0_pickled_gives_its_scores():
    """Its layers were swapped for fast ones, and it calls `view` on channels-last maps."""
    fitted, scores = pickle.loads(Path(__file__).with_name("fitted-0.2.0.pkl").read_bytes())
    found = Tiny().score(fitted, planted(4).samples, harness.Context())
    np.testing.assert_allclose(found, scores, atol=1e-5)
