"""Measures a network without allocating its large weights or computing its forward pass."""

import math
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_any_only, tree_map_only

from harness.kits.cnn.building import Shape

BATCH = 7919
"""A prime that no layer is likely to have as a size, so that it marks the batch axis."""
RESHAPES = {"view", "reshape", "flatten", "unflatten", "permute", "transpose", "__get__"}

LARGE = 1 << 17
DRAWS = {nn.init.uniform_, nn.init.kaiming_uniform_, nn.init.normal_, Tensor.normal_}


class LargeWeightsOnMeta(TorchFunctionMode):
    """Large weights get a shape and no memory. Small tensors keep values that `build` may read."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is torch.empty and args and all(value is None for value in kwargs.values()):
            shape = args if isinstance(args[0], Integral) else args[0]
            if math.prod(shape) >= LARGE:
                return torch.empty(shape, device="meta")
        elif func in DRAWS and (tensor := args[0] if args else kwargs["tensor"]).is_meta:
            return tensor
        return func(*args, **kwargs)


@dataclass
class ForwardWork:
    """For one sample."""

    convolved: int = 0
    """Multiplications in convolutions."""
    activations: int = 0
    """Values that all operations give."""
    operations: int = 0
    output: tuple[int, ...] | None = None


def batched(tensor: Tensor) -> bool:
    return tensor.shape[:1] == (BATCH,)


def stand_in(tensor: Tensor) -> Tensor:
    shape = (0, *tensor.shape[1:]) if batched(tensor) else tensor.shape
    return torch.zeros((), dtype=tensor.dtype).expand(shape) if tensor.is_meta else tensor


def on_empty_batch(func: Any, args: Any, kwargs: Any) -> Tensor | None:
    """Torch's meta kernels spend seconds on imports; an empty batch gives the shape at once."""
    if tree_any_only(Tensor, batched, args):
        with suppress(RuntimeError, IndexError, ValueError):
            out = func(*tree_map_only(Tensor, stand_in, args), **kwargs)
            if isinstance(out, Tensor) and out.shape[:1] == (0,):
                return torch.empty(BATCH, *out.shape[1:], dtype=out.dtype, device="meta")
    return None


class Tracer(TorchFunctionMode):
    def __init__(self, quick: bool) -> None:
        super().__init__()
        self.quick, self.trace = quick, ForwardWork()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if getattr(func, "__name__", "") in RESHAPES:
            return func(*args, **kwargs)
        out = on_empty_batch(func, args, kwargs) if self.quick else None
        if out is None:
            if tree_any_only(Tensor, lambda t: not nn.parameter.is_lazy(t) and t.is_meta, args):
                args, kwargs = tree_map_only(Tensor, lambda t: t.to("meta"), (args, kwargs))
            out = func(*args, **kwargs)
        if isinstance(out, Tensor) and out.is_meta:
            values = out.numel() // BATCH
            self.trace.operations += 1
            self.trace.activations += values
            if func is torch.conv2d and len(args) > 1:
                self.trace.convolved += values * math.prod(args[1].shape[1:])
        return out


def trace(network: nn.Module, shape: Shape) -> ForwardWork:
    """Raises what the network raises on such a sample."""

    def attempt(quick: bool) -> ForwardWork:
        inputs = torch.empty(BATCH, *shape, device="meta")
        with torch.no_grad(), Tracer(quick) as tracer:
            tracer.trace.output = tuple(network.eval()(inputs).shape[1:])
        return tracer.trace

    try:
        return attempt(quick=True)
    except RuntimeError:
        return attempt(quick=False)
