"""Wide dense layers, whose weight gradient is applied without ever being stored."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from harness.kits.cnn.kernels import dense
from harness.kits.cnn.kernels.simd import WIDTH
from harness.kits.cnn.kernels.support import empty, in_threads
from harness.kits.cnn.kernels.uniform import fill_uniform


class Step(NamedTuple):
    """The SGD step that a layer is to take during its backward pass."""

    velocity: Tensor
    rate: float
    momentum: float
    decay: float


def compiled_columns(weight: Tensor) -> int:
    """How many inputs the kernels cover. Torch does the rest, which on a GPU is all of them."""
    return weight.shape[1] // WIDTH * WIDTH if weight.is_cpu else 0


def array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


class WideFunction(torch.autograd.Function):
    """`nn.functional.linear`. Given a `step`, its backward pass also updates the weight."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, threads: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.threads, ctx.step = threads, None
        done = compiled_columns(weight)
        out = nn.functional.linear(x[:, done:], weight[:, done:], bias)
        if done:
            in_threads(dense.forward, threads, done, array(x), array(weight), out.numpy())
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        wants_x, wants_weight, wants_bias, _ = ctx.needs_input_grad
        bias_grad = grad.sum(0) if wants_bias else None
        if ctx.step is None:
            x_grad = grad @ weight if wants_x else None
            return x_grad, grad.T @ x if wants_weight else None, bias_grad, None

        velocity, rate, momentum, decay = ctx.step
        x_grad = torch.from_numpy(empty(x.shape)) if x.is_cpu else torch.empty_like(x)
        if done := compiled_columns(weight):
            arrays = map(array, (x, grad, weight, velocity, x_grad))
            in_threads(dense.backward_and_step, ctx.threads, done, *arrays, rate, momentum, decay)
            torch.autograd.graph.increment_version(weight)
        if done < weight.shape[1]:
            rest, moving = weight[:, done:], velocity[:, done:]
            x_grad[:, done:] = grad @ rest
            moving.addmm_(grad.T, x[:, done:], beta=momentum).add_(rest, alpha=decay)
            rest.sub_(moving, alpha=rate)
        return x_grad, None, bias_grad, None


class WideLinear(nn.Linear):
    """An `nn.Linear` for many inputs and a small batch. It always computes in float32.

    Its weights start uniform between -`bound` and `bound`; by default, as torch's own do.
    """

    threads = 1

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, *, bound: float | None = None
    ) -> None:
        self.bound = in_features**-0.5 if bound is None else bound
        super().__init__(in_features, out_features, bias)

    def reset_parameters(self) -> None:
        if self.weight.is_cpu:
            values = empty(self.weight.shape)
            fill_uniform(values.ravel(), -self.bound, self.bound, int(torch.randint(2**62, ())))
            self.weight.data = torch.from_numpy(values).to(self.weight.dtype)
        else:
            nn.init.uniform_(self.weight, -self.bound, self.bound)
        if self.bias is not None:
            nn.init.uniform_(self.bias, -(self.in_features**-0.5), self.in_features**-0.5)

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight
        if not (
            x.dtype in (torch.float32, torch.bfloat16)
            and weight.dtype == torch.float32
            and weight.is_contiguous()
            and x.shape[-1:] == weight.shape[1:]
            and x.numel() > 0
            and not x.is_meta
        ):
            return super().forward(x)
        rows = x.reshape(-1, x.shape[-1]).float()
        with torch.autocast(x.device.type, enabled=False):
            out = WideFunction.apply(rows, weight, self.bias, self.threads)
        return out.view(*x.shape[:-1], -1)


def sole_uses(loss: Tensor) -> list[tuple[Any, Tensor]]:
    """Each wide layer's node whose weight the loss uses nowhere else, with that weight.

    Only there may the weight change in mid-pass. A layer that is called twice, tied,
    hooked or penalised gets an ordinary gradient.
    """
    uses: dict[Any, int] = {}
    pending: list[Any] = [loss.grad_fn]
    wide = []
    while pending and (node := pending.pop()):
        sources = [source for source, _ in node.next_functions]
        if isinstance(node, WideFunction._backward_cls):
            wide.append((node, sources[1]))
        for source in filter(None, sources):
            uses[source] = uses.get(source, 0) + 1
            if uses[source] == 1:
                pending.append(source)
    sole = [(n, leaf.variable) for n, leaf in wide if hasattr(leaf, "variable") and uses[leaf] == 1]
    return [(n, w) for n, w in sole if not (w._backward_hooks or w._post_accumulate_grad_hooks)]
