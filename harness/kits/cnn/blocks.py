"""Runs each convolution, ReLU and max-pool of a `FusedSequential` as one compiled block."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from harness.kits.cnn.kernels import block, sparse, winograd
from harness.kits.cnn.kernels.plan import NO_WINNER, POOL_LANES, Pair, plan, pooled_size
from harness.kits.cnn.kernels.support import empty, in_threads


class ConvBlock(NamedTuple):
    """The geometry of the layers that one compiled block replaces."""

    layers: int
    groups: int
    padding: Pair
    pool: Pair = (1, 1)
    stride: Pair = (1, 1)
    by_map: bool = False
    """Whether it gives maps in torch's usual order, and not channels-last."""


def pair(value: Any) -> Pair:
    return (value, value) if isinstance(value, int) else (value[0], value[-1])


def is_stock(layer: nn.Module, kind: type[nn.Module]) -> bool:
    """Whether calling the layer does exactly what torch's own class does."""
    hooks = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
    changed = "forward" in vars(layer) or any(getattr(layer, name) for name in hooks)
    return type(layer) is kind and not changed


def block_at(layers: Sequence[Any]) -> ConvBlock | None:
    """The block that these layers start with, if the kernel can compute it."""
    conv, relu, pool, *_ = (*layers, None, None)
    if not (
        is_stock(conv, nn.Conv2d)
        and relu is not None
        and is_stock(relu, nn.ReLU)
        and conv.stride == conv.dilation == (1, 1)
        and conv.padding_mode == "zeros"
        and not isinstance(conv.padding, str)
        and conv.out_channels % (conv.groups * POOL_LANES) == 0
    ):
        return None
    if (
        pool is not None
        and is_stock(pool, nn.MaxPool2d)
        and (pair(pool.padding), pair(pool.dilation)) == ((0, 0), (1, 1))
        and not (pool.ceil_mode or pool.return_indices)
        and math.prod(pair(pool.kernel_size)) < NO_WINNER
    ):
        return ConvBlock(3, conv.groups, conv.padding, pair(pool.kernel_size), pair(pool.stride))
    return ConvBlock(2, conv.groups, conv.padding)


def channels_last(maps: Tensor, *shape: int) -> np.ndarray:
    return maps.detach().permute(0, 2, 3, 1).contiguous().numpy().reshape(shape)


def grouped(x: Tensor, groups: int) -> np.ndarray:
    """The input as the kernels take it. Groups of one channel need no reordering."""
    samples, channels, height, width = x.shape
    if channels == groups:
        return x.detach().contiguous().numpy().reshape(samples * groups, height, width, 1, 1)
    return channels_last(x, samples, height, width, groups, -1)


def ungrouped(values: np.ndarray, shape: torch.Size) -> Tensor:
    """From the layout of `grouped`."""
    samples, channels, height, width = shape
    if len(values) > samples:
        return torch.from_numpy(values.reshape(shape))
    return torch.from_numpy(values.reshape(samples, height, width, channels).transpose(0, 3, 1, 2))


class BlockFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        how: ConvBlock,
        size: Pair,
        threads: int,
    ) -> Tensor:
        (samples, _, height, width), (outputs, inputs, *kernel) = x.shape, weight.shape
        shape = (outputs // how.groups, inputs, *kernel)
        ctx.geometry, ctx.threads = (
            ((height, width), shape, how.padding, how.pool, how.stride),
            threads,
        )
        tables = plan(*ctx.geometry)
        pixels = grouped(x, how.groups)
        weights = weight.detach().contiguous().numpy().reshape(how.groups, -1)
        offsets = (
            np.zeros(outputs, np.float32) if bias is None else bias.detach().contiguous().numpy()
        )
        out = empty((samples * outputs * size[0] * size[1],))
        winners = np.empty((samples, how.groups, size[0] * size[1], shape[0]), np.uint8)
        ctx.by_map = how.by_map
        packed = block.pack(weights, tables.weights)
        bands = winograd.bands(*ctx.geometry)
        given = (tables, bands, pixels, packed, offsets)
        in_threads(block.forward, threads, *given, out, winners, how.by_map)
        ctx.save_for_backward(x, weight, torch.from_numpy(winners))
        if how.by_map:
            return torch.from_numpy(out.reshape(samples, outputs, *size))
        return torch.from_numpy(out.reshape(samples, *size, outputs).transpose(0, 3, 1, 2))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, winners = ctx.saved_tensors
        groups = winners.shape[1]
        wants_x, _, wants_bias = ctx.needs_input_grad[:3]
        pixels = grouped(x, groups)
        weights = weight.detach().contiguous().numpy().reshape(groups, -1)
        tables: Any
        if sparse.is_faster(ctx.geometry[1]):
            work, tables = sparse.backward, sparse.sparse_plan(*ctx.geometry)
            packed = block.pack(weights, tables.weights)
        else:
            work, tables = block.backward, plan(*ctx.geometry)
            packed = block.pack(weights, tables.transposed[: None if wants_x else 0])
        x_grad = empty((len(pixels) if wants_x else 0, *pixels.shape[1:]))
        weight_grad = np.zeros((ctx.threads, *weights.shape), np.float32)
        bias_grad = np.zeros((ctx.threads, len(weight)), np.float32)
        pooled = grad.contiguous().numpy().ravel() if ctx.by_map else channels_last(grad, -1)
        given = (pixels, packed, pooled, winners.numpy(), ctx.by_map)
        in_threads(work, ctx.threads, tables, *given, x_grad, weight_grad, bias_grad)
        return (
            ungrouped(x_grad, x.shape) if wants_x else None,
            torch.from_numpy(weight_grad.sum(0).reshape(weight.shape)),
            torch.from_numpy(bias_grad.sum(0)) if wants_bias else None,
            *[None] * 3,
        )


def run(conv: Any, how: ConvBlock, x: Any, threads: int) -> Tensor | None:
    """None where the kernel does not apply, and torch must compute or complain."""
    if not (
        isinstance(x, Tensor)
        and x.is_cpu
        and x.dtype == conv.weight.dtype == torch.float32
        and x.dim() == 4
        and x.numel() > 0
        and x.shape[1] == conv.weight.shape[1] * how.groups
        and not torch.is_autocast_enabled("cpu")
        # The kernel's ReLU would turn a NaN into 0, and so hide a broken network.
        and math.isfinite(x.detach().sum())
    ):
        return None
    kernel = pair(conv.weight.shape[2:])
    size = pooled_size(pair(x.shape[2:]), kernel, how.padding, how.pool, how.stride)
    if min(size) < 1:
        return None
    return BlockFunction.apply(x, conv.weight, conv.bias, how, size, threads)


class FusedSequential(nn.Sequential):
    """An `nn.Sequential` whose convolution blocks are compiled on the CPU.

    The maps that a block gives are channels-last. With `by_map`, a block that ends the sequence
    gives them in torch's usual order, which `nn.Flatten` need not copy.
    """

    threads = 1
    by_map = False

    def __init__(self, *layers: Any, by_map: bool = False) -> None:
        super().__init__(*layers)
        self.by_map = by_map

    def blocks(self) -> dict[int, ConvBlock]:
        """By the position of the convolution."""
        layers = list(self)
        return {at: how for at in range(len(layers)) if (how := block_at(layers[at:]))}

    def forward(self, x: Any) -> Any:
        blocks, done = self.blocks(), 0
        for at, layer in enumerate(self):
            if at < done:
                continue
            how = blocks.get(at)
            if how and at + how.layers == len(self):
                how = how._replace(by_map=self.by_map)
            if how and (out := run(layer, how, x, self.threads)) is not None:
                x, done = out, at + how.layers
            else:
                x = layer(x)
        return x


def all_compiled(network: nn.Module) -> bool:
    """Whether every convolution of the network lies in a block."""
    modules = list(network.modules())
    convolutions = sum(isinstance(module, nn.Conv2d) for module in modules)
    blocks = sum(len(module.blocks()) for module in modules if isinstance(module, FusedSequential))
    return blocks >= convolutions > 0


# The names in a pickle of a network that release 0.2.0 fitted.
Block, BlockSequence = ConvBlock, nn.Sequential
