"""Calls a plugin's `build`, paying for its large weights only as far as they are needed."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from harness.core.method import Context
from harness.kits.cnn import blocks, wide
from harness.kits.cnn.kernels.support import empty
from harness.kits.cnn.kernels.uniform import fill_uniform

Builder = Callable[[int, int, int, int], nn.Module]
Shape = tuple[int, int, int]
"""(slots, height, width) of a sample."""
Purpose = Literal["training", "loading", "outline"]
"""Large weights are drawn; or left unset, to be overwritten; or not even allocated."""

LARGE = 1 << 17


def uniform(tensor: Tensor, a: float = 0, b: float = 1) -> Tensor:
    fill_uniform(tensor.detach().numpy().ravel(), float(a), float(b), int(torch.randint(2**62, ())))
    return tensor


def kaiming_uniform(tensor: Tensor, a: float, mode: str, nonlinearity: Any) -> Tensor:
    fan = tensor.numel() / tensor.shape[0 if mode == "fan_in" else 1]
    bound = nn.init.calculate_gain(nonlinearity, a) * math.sqrt(3 / fan)
    return uniform(tensor, -bound, bound)


FAST_DRAWS: dict[Any, Callable[..., Tensor]] = {
    nn.init.uniform_: uniform,
    nn.init.kaiming_uniform_: kaiming_uniform,
}
DRAWS = {*FAST_DRAWS, nn.init.normal_, Tensor.uniform_, Tensor.normal_}


class LargeWeights(TorchFunctionMode):
    def __init__(self, purpose: Purpose) -> None:
        super().__init__()
        self.purpose = purpose

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is torch.empty and args and all(value is None for value in kwargs.values()):
            shape = args if isinstance(args[0], Integral) else args[0]
            if math.prod(shape) >= LARGE and self.purpose == "outline":
                return torch.empty(shape, device="meta")
            if math.prod(shape) >= LARGE:
                return torch.from_numpy(empty(shape))
        elif func in DRAWS:
            tensor = args[0] if args else kwargs["tensor"]
            if isinstance(tensor, nn.Parameter) and tensor.numel() >= LARGE:
                if self.purpose != "training":
                    return tensor
                plain = tensor.is_cpu and tensor.dtype == torch.float32 and tensor.is_contiguous()
                if func in FAST_DRAWS and plain and kwargs.get("generator") is None:
                    kwargs.pop("generator", None)
                    return FAST_DRAWS[func](*args, **kwargs)
        return func(*args, **kwargs)


@contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """Torch's generators start from the seed inside, and go on undisturbed outside."""
    cards = [device] if torch.device(device).type == "cuda" else []
    with torch.random.fork_rng(cards):
        torch.default_generator.manual_seed(seed)
        for card in cards:
            torch.cuda.set_rng_state(torch.Generator(card).manual_seed(seed).get_state(), card)
        yield


def construct(
    build: Builder, shape: Shape, classes: int, purpose: Purpose, seed: int = 0
) -> nn.Module:
    """The plugin's network on the CPU, as it wrote it."""
    with seeded(seed):
        with LargeWeights(purpose):
            network = build(*shape, classes)
        if purpose != "outline" and any(map(nn.parameter.is_lazy, network.parameters())):
            with torch.no_grad():
                network.eval()(torch.zeros(1, *shape))
    return network


def accelerate(network: nn.Module, context: Context) -> nn.Module:
    """Move it to the device and switch its layers to their fast forms, in place."""
    network.to(context.device)
    on_cpu = torch.device(context.device).type == "cpu"
    if not (on_cpu and blocks.all_compiled(network)):
        for layer in network.modules():
            if isinstance(layer, nn.Conv2d):
                layer.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    if on_cpu:
        blocks.compile_blocks(network, context.threads)
    wide.widen(network, context.threads)
    return network


class ViewsMayCopy(TorchFunctionMode):
    """Lets `maps.view(len(maps), -1)` work on maps that are channels-last without its knowing."""

    def __init__(self) -> None:
        super().__init__()
        self.copies: list[tuple[Tensor, int, Tensor, int]] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is not Tensor.view or kwargs or isinstance(args[1], torch.dtype):
            return func(*args, **kwargs or {})
        out = Tensor.reshape(*args)
        if out.data_ptr() != args[0].data_ptr():
            self.copies.append((out, out._version, args[0], args[0]._version))
        return out


def forward(network: nn.Module, inputs: Tensor) -> Tensor:
    with ViewsMayCopy() as mode:
        logits = network(inputs)
    if any((a._version, b._version) != (at, bt) for a, at, b, bt in mode.copies):
        raise RuntimeError(
            "the network changes a `view` of its channels-last maps in place, and such a view is "
            "a copy; call `.contiguous()` before `view`, or compute a new tensor"
        )
    return logits
