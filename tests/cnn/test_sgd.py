"""The fused step of wide layers against `torch.optim.SGD`."""

import pytest
import torch
from torch import nn

from harness import WideLinear
from harness.kits.cnn.sgd import SGD
from harness.kits.cnn.wide import sole_uses
from support.networks import DEVICES

INPUTS = 1100
"""More than one run of the forward kernel, and no multiple of a tile."""


class Network(nn.Module):
    def __init__(self, use, linear):
        super().__init__()
        self.use, self.calls = use, 0
        self.first, self.square = linear(INPUTS, 130), linear(130, 130, bias=False)
        self.other, self.idle = linear(130, 130), linear(130, 130)
        if use == "shared":
            self.other.weight = self.square.weight
        self.square.requires_grad_(use != "frozen")

    def forward(self, x):
        self.calls += 1
        hidden = self.square(self.first(x).tanh()).tanh()
        if self.use == "twice" or (self.use == "sometimes twice" and x.sum() > 0):
            hidden = self.square(hidden)
        if self.use == "read late" and self.calls > 4:
            hidden = hidden / self.square.weight.detach().abs().max()
        if self.use == "transposed":
            hidden = hidden @ self.square.weight
        # Zeros in the gradient as from a ReLU, whose own zeros would depend on rounding.
        out = self.other(hidden).mul_(x[..., :130] > 0)
        return out + self.square.weight.abs().mean() if self.use == "penalised" else out


def train_both(use, batch, device, threads=1, steps=60, momentum=0.9, expected=None):
    torch.manual_seed(0)
    plain, fast = (Network(use, linear).to(device) for linear in (nn.Linear, WideLinear))
    fast.load_state_dict(plain.state_dict())
    for layer in fast.children():
        layer.threads = threads
    theirs = torch.optim.SGD(plain.parameters(), 0.1, momentum, weight_decay=0.005)
    ours = SGD(fast, 0.1, momentum, 0.005)
    if expected:
        ours.expect(expected)
    for step in range(steps):
        x = torch.randn(*batch, INPUTS, device=device)
        theirs.param_groups[0]["lr"] = ours.param_groups[0]["lr"] = 0.1 * 0.5 ** (step // 25)
        theirs.zero_grad()
        (plain(x) - 0.5).square().mean().backward()
        theirs.step()
        ours.descend((fast(x) - 0.5).square().mean())
    ours.finish()
    held = [name for name, layer in fast.named_children() if layer.held]
    torch.testing.assert_close(fast(x), plain(x), rtol=1e-4, atol=1e-5)
    torch.testing.assert_close(fast.state_dict(), plain.state_dict(), rtol=1e-5, atol=1e-6)
    return held


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "use", ["once", "twice", "sometimes twice", "shared", "transposed", "penalised", "frozen"]
)
def test_however_a_layer_is_used_it_trains_as_with_torch(use, device):
    train_both(use, (11,), device)


@pytest.mark.parametrize(
    ("use", "held"),
    [
        ("once", ["first", "square", "other"]),
        ("shared", ["first"]),
        *((use, ["first", "other"]) for use in ("sometimes twice", "penalised", "read late")),
        ("frozen", ["first", "other"]),
    ],
)
def test_a_short_fit_holds_its_steps_and_trains_as_with_torch(use, held):
    assert train_both(use, (4,), "cpu", threads=2, steps=30, expected=120) == held


def test_a_fit_that_is_longer_than_expected_goes_on_with_its_momentum():
    assert train_both("once", (4,), "cpu", steps=30, expected=50) == []


@pytest.mark.parametrize(("batch", "threads"), [((), 1), ((1,), 2), ((2, 7), 3), ((70,), 2)])
def test_any_batch_shape_and_thread_count(batch, threads):
    train_both("once", batch, "cpu", threads, steps=10)


class Rectified(nn.Module):
    """Long stretches of its wide layer's input are zero, for some samples or for all."""

    def __init__(self, linear, **options):
        super().__init__()
        self.gain, self.wide = nn.Parameter(torch.ones(5000)), linear(5000, 130, **options)

    def forward(self, x):
        return self.wide((x * self.gain).relu()).mul_(x[:, :130] > 0)


def stretches(batch):
    on = (torch.rand(batch, 8) < 0.5) & (torch.rand(8) < 0.7)
    x = torch.rand(batch, 8, 625).add_(0.1).mul_(2 * on[..., None] - 1.0)
    # A single value keeps a stretch from being skipped.
    x[torch.arange(batch), torch.randint(8, (batch,)), torch.randint(625, (batch,))] = 1
    x[:, 0, :130] = torch.randn(batch, 130)
    return x.flatten(1)


@pytest.mark.parametrize("held", [False, True])
@pytest.mark.parametrize(("batch", "threads"), [(1, 1), (7, 2), (40, 3)])
def test_stretches_of_zeros_are_skipped_without_effect(batch, threads, held):
    torch.manual_seed(0)
    plain, fast = Rectified(nn.Linear), Rectified(WideLinear, after_relu=True)
    fast.load_state_dict(plain.state_dict())
    fast.wide.threads = threads
    theirs = torch.optim.SGD(plain.parameters(), 0.05, 0.9, weight_decay=0.005)
    ours = SGD(fast, 0.05, 0.9, 0.005)
    if held:
        ours.expect(3 * batch)
    for _ in range(3):
        x = stretches(batch)
        theirs.zero_grad()
        (plain(x) - 5).square().mean().backward()
        theirs.step()
        ours.descend((fast(x) - 5).square().mean())
    assert bool(fast.wide.held) == held
    torch.testing.assert_close(fast(x), plain(x), rtol=1e-4, atol=1e-5)
    torch.testing.assert_close(
        ours.velocity(fast.gain), theirs.state[plain.gain]["momentum_buffer"]
    )
    torch.testing.assert_close(fast.state_dict(), plain.state_dict(), rtol=1e-5, atol=1e-6)


def test_an_input_of_zero_has_a_gradient_unless_a_relu_is_promised():
    layer, x = WideLinear(INPUTS, 64), torch.zeros(3, INPUTS, requires_grad=True)
    wanted = layer.weight.detach().sum(0).expand(3, -1)
    SGD(layer, 0.1, 0.9, 0).descend(layer(x).sum())
    torch.testing.assert_close(x.grad, wanted)


def test_a_whole_fit_of_steps_and_no_momentum():
    train_both("once", (11,), "cpu", steps=285)
    train_both("once", (11,), "cpu", steps=10, momentum=0)


@pytest.mark.parametrize("device", DEVICES)
def test_the_weight_gradient_is_never_made(device):
    layer = WideLinear(512, 64).to(device)
    before, seen = layer.weight.detach().clone(), []
    logits = layer(torch.ones(3, 512, device=device))
    sole_uses(logits.sum())[layer].register_hook(lambda gradients, _: seen.append(gradients[1]))
    SGD(layer, 0.1, 0.9, 0).descend(logits.sum())
    assert seen == [None]
    torch.testing.assert_close(layer.weight.detach(), before - 0.3)


def test_a_hook_on_a_wide_weight_gets_its_gradient():
    layer = WideLinear(512, 64)
    before = layer.weight.detach().clone()
    layer.weight.register_hook(lambda gradient: 2 * gradient)
    SGD(layer, 0.1, 0.9, 0).descend(layer(torch.ones(3, 512)).sum())
    torch.testing.assert_close(layer.weight.detach(), before - 0.6)
