"""Compiled convolution blocks against the torch layers that they replace."""

import copy
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from torch import nn

import harness
from harness.kits.cnn.kernels import winograd
from harness.kits.cnn.kernels.simd import WIDTH


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


def outputs_and_gradients(network, x):
    x = x.clone().requires_grad_()
    network.zero_grad()
    out = network(x)
    out.backward(torch.linspace(-1, 2, out.numel()).sin().view(out.shape))
    return [out, x.grad, *(p.grad for p in network.parameters())]


def fused(plain, threads=1, by_map=False):
    fast = harness.FusedSequential(*copy.deepcopy(plain), by_map=by_map)
    fast.threads = threads
    return fast


def assert_same(plain, x, threads=1, by_map=False):
    fast = fused(plain, threads, by_map)
    got, wanted = outputs_and_gradients(fast, x), outputs_and_gradients(plain, x)
    torch.testing.assert_close(got, wanted, rtol=1e-4, atol=1e-4)
    return got[0]


def in_bands(conv, size, pool=None):
    shape = (conv.out_channels // conv.groups, *conv.weight.shape[1:])
    return winograd.bands(size, shape, conv.padding, *pool or ((1, 1), (1, 1))) is not None


@settings(max_examples=150)
@given(
    channels=st.tuples(st.sampled_from([1, 3, 8, 20, 32]), st.sampled_from([8, 16, 24, 32, 64])),
    groups=st.integers(1, 3),
    size=pairs(1, 19),
    kernel=pairs(1, 5),
    padding=pairs(0, 2),
    pool=st.none() | st.tuples(pairs(1, 3), pairs(1, 3)),
    bias=st.booleans(),
    threads=st.integers(1, 3),
)
@example((32, 32), 1, (19, 18), (5, 5), (2, 2), ((2, 2), (2, 2)), True, 2)
@example((1, 8), 3, (19, 18), (7, 7), (0, 0), ((4, 4), (2, 2)), False, 1)
def test_a_block_computes_what_torch_does(
    channels, groups, size, kernel, padding, pool, bias, threads
):
    smallest = pool[0] if pool else (1, 1)
    assume(all(size[i] + 2 * padding[i] - kernel[i] + 1 >= smallest[i] for i in (0, 1)))
    torch.manual_seed(0)
    inputs, outputs = (groups * count for count in channels)
    conv = nn.Conv2d(inputs, outputs, kernel, padding=padding, groups=groups, bias=bias)
    x = torch.randn(2, inputs, *size)
    if not in_bands(conv, size, pool):
        # Sums of these are exact, so ties for the maximum are common, and the same on both sides.
        x = torch.randint(-2, 3, x.shape).float()
        for parameter in conv.parameters():
            parameter.data = torch.randint(-2, 3, parameter.shape) / 8
    plain = nn.Sequential(conv, nn.ReLU(), *([nn.MaxPool2d(*pool)] if pool else []))
    out = assert_same(plain, x, threads)
    assert out.grad_fn.name() == "BlockFunctionBackward"
    assert assert_same(plain, x, threads, by_map=True).is_contiguous()


@settings(max_examples=150)
@given(
    channels=st.tuples(st.sampled_from([13, 20, 32, 64]), st.sampled_from([8, 24, 32, 64])),
    groups=st.integers(1, 2),
    size=st.tuples(st.integers(11, 40), st.integers(5, 30)),
    kernel=pairs(3, 5),
    padding=pairs(0, 3),
    pool=st.tuples(pairs(1, 3), pairs(1, 3)),
)
def test_winograds_bands_round_to_a_few_millionths_whatever_the_batch(
    channels, groups, size, kernel, padding, pool
):
    torch.manual_seed(0)
    inputs, outputs = (groups * count for count in channels)
    conv = nn.Conv2d(inputs, outputs, kernel, padding=padding, groups=groups)
    assume(size[1] + 2 * padding[1] - kernel[1] + 1 >= pool[0][1] and in_bands(conv, size, pool))
    plain = nn.Sequential(conv, nn.ReLU(), nn.MaxPool2d(*pool))
    x = torch.randn(3, inputs, *size).relu()
    fast, exact = fused(plain), plain.double()(x.double())
    assert (fast(x) - exact).abs().max() < 1e-5 * exact.max()
    assert torch.equal(fast(x)[2:], fast(x[2:]))


@settings(max_examples=300)
@given(
    shape=st.tuples(st.sampled_from([8, 24, 64]), st.integers(8, 70), *[st.integers(2, 5)] * 2),
    size=pairs(5, 60),
    padding=pairs(0, 3),
)
def test_winograds_tables_stay_inside_their_buffers(shape, size, padding):
    """The kernels check no bounds."""
    geometry = (size, shape, padding, (1, 1), (1, 1))
    bands = winograd.bands(*geometry)
    assume(bands is not None)
    (results, plane, filters), last = bands.strides, winograd.PLANES - 1
    weights, inputs, outputs = bands.weights, bands.inputs, bands.outputs
    for step, out, a, b in [
        (weights.step, weights.size, weights.matrix.size, winograd.plan(*geometry).weights.size),
        (inputs.step, inputs.size, inputs.matrix.size, bands.padded_size),
        (bands.within, results, inputs.size - last * plane, weights.size - last * filters),
        (outputs.step, outputs.size, outputs.matrix.size, winograd.PLANES * results),
    ]:
        assert step.out_rows.max() + step.out_panels.max() + WIDTH <= out
        assert step.a_rows.max() + step.a_steps.max() < a
        assert step.b_panels.max() + (len(step.a_steps) - 1) * step.b_stride + WIDTH <= b


def test_ties_on_blank_paper_give_torchs_gradients_in_bands_too():
    """Rounding picks another of the tied pixels, which saw the same input."""
    torch.manual_seed(0)
    plain = nn.Sequential()
    for inputs in (1, 32, 32):
        plain.extend([nn.Conv2d(inputs, 32, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)])
    assert in_bands(plain[3], (48, 48), ((2, 2), (2, 2)))
    fast, x = fused(plain), torch.ones(2, 1, 96, 96)
    x[..., 20:30, 20:30] = torch.randn(2, 1, 10, 10)
    got, wanted = (outputs_and_gradients(network, x)[2:] for network in (fast, plain))
    torch.testing.assert_close(got, wanted, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("conv", "pool"),
    [
        ({"stride": 2}, {}),
        ({"dilation": 2}, {}),
        ({"padding": "same"}, {}),
        ({"padding": 1, "padding_mode": "reflect"}, {}),
        ({"out_channels": 5}, {}),
        ({}, {"ceil_mode": True}),
        ({}, {"padding": 1}),
        ({}, {"dilation": 2}),
    ],
)
def test_other_layers_are_left_to_torch(conv, pool):
    torch.manual_seed(0)
    first = nn.Conv2d(2, **{"out_channels": 8, "kernel_size": 3} | conv)
    assert_same(nn.Sequential(first, nn.ReLU(), nn.MaxPool2d(2, **pool)), torch.randn(3, 2, 11, 11))


def test_a_hook_on_a_layer_still_runs():
    plain = nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2))
    plain[0].register_forward_hook(lambda layer, inputs, out: -out)
    assert_same(plain, torch.randn(2, 1, 8, 8))


def test_a_nan_is_not_swallowed():
    network = harness.FusedSequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2))
    assert network(torch.full((1, 1, 8, 8), torch.nan)).isnan().all()


@pytest.mark.parametrize("shape", [(2, 1, 3, 3), (2, 2, 8, 8)])
def test_unfit_input_gets_torchs_own_error(shape):
    network = harness.FusedSequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2))
    with pytest.raises(RuntimeError, match=r"too small|channels"):
        network(torch.zeros(shape))


@pytest.mark.acceptance
@pytest.mark.parametrize(
    "features",
    # The second selects AVX-512's tile sizes, but compiles them for any CPU.
    ["", "+avx512f,-avx512f,-avx"],
    ids=["no vector extensions", "the tiles of AVX-512"],
)
def test_the_kernels_agree_with_torch_on_other_cpus(tmp_path, features):
    here = Path(__file__)
    plain_cpu = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": features,
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    command = [sys.executable, "-m", "pytest", "-q", here, here.with_name("test_sgd.py")]
    done = subprocess.run(command, env=os.environ | plain_cpu, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
