"""Wide dense layers, whose weight gradient is applied without ever being stored."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from harness.kits.cnn.held import HeldSteps
from harness.kits.cnn.kernels import dense
from harness.kits.cnn.kernels.support import empty, in_threads
from harness.kits.cnn.kernels.uniform import fill_uniform


class Step(NamedTuple):
    """The SGD step that a layer is to take during its backward pass."""

    velocity: Tensor | None
    """None for a layer that holds its steps."""
    rate: float
    momentum: float
    decay: float


def compiled_columns(weight: Tensor) -> int:
    """How many inputs the kernels cover. Torch does the rest, which on a GPU is all of them."""
    return weight.shape[1] // dense.PANEL * dense.PANEL if weight.is_cpu and len(weight) else 0


def array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


def nonzero_panels(x: Tensor) -> np.ndarray:
    """Where the kernels have work to do. They do none on a GPU."""
    return dense.nonzero_panels(array(x)) if x.is_cpu else np.empty((0, len(x)), bool)


def forward_product(x: Tensor, nonzero: np.ndarray, weight: Tensor, threads: int) -> Tensor:
    """x @ weight.T"""
    done = compiled_columns(weight)
    out = x[:, done:] @ weight[:, done:].T
    if done:
        in_threads(dense.forward, threads, nonzero, array(x), array(weight), out.numpy())
    return out


def backward_product(
    grad: Tensor, wanted: np.ndarray, weight: Tensor, threads: int, *update: Any
) -> Tensor:
    """grad @ weight, at least in the `wanted` panels.

    Given the layer's input, its non-zero panels and a `Step`, it then also takes that step.
    """
    shape, done = (len(grad), weight.shape[1]), compiled_columns(weight)
    x_grad = torch.from_numpy(empty(shape)) if weight.is_cpu else weight.new_empty(shape)
    x_grad[:, done:] = grad @ weight[:, done:]
    compiled = None
    if update:
        x, nonzero, (velocity, rate, momentum, decay) = update
        rest, moving = weight[:, done:], velocity[:, done:]
        moving.addmm_(grad.T, x[:, done:], beta=momentum).add_(rest, alpha=decay)
        rest.sub_(moving, alpha=rate)
        if done:
            compiled = dense.Update(array(x), nonzero, array(velocity), rate, momentum, decay)
    if done:
        arrays = map(array, (grad, weight, x_grad))
        in_threads(dense.backward, threads, wanted, *arrays, compiled)
    return x_grad


class WideFunction(torch.autograd.Function):
    """x @ weight.T. Given a `step`, its backward pass also updates the weight."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, layer: "WideLinear") -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.layer, ctx.samples, ctx.step, ctx.nonzero = layer, len(x), None, nonzero_panels(x)
        out = forward_product(x, ctx.nonzero, weight, layer.threads)
        if layer.held:
            scale, grads, inputs = layer.held.factors()
            out.addmm_(forward_product(x, ctx.nonzero, inputs, layer.threads), grads, beta=scale)
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), held, threads = ctx.saved_tensors, ctx.layer.held, ctx.layer.threads
        wanted = ctx.nonzero if ctx.layer.after_relu else np.ones_like(ctx.nonzero)
        if held:
            scale, grads, inputs = held.factors()
            x_grad = backward_product(scale * grad, wanted, weight, threads)
            x_grad += backward_product(grad @ grads.T, wanted, inputs, threads)
            if ctx.step:
                held.add(x, grad, ctx.step.rate, ctx.step.momentum, ctx.step.decay)
        elif ctx.step:
            x_grad = backward_product(grad, wanted, weight, threads, x, ctx.nonzero, ctx.step)
        else:
            x_grad = grad @ weight
        wants_weight = ctx.needs_input_grad[1] and not ctx.step
        return x_grad, grad.T @ x if wants_weight else None, None


class WideLinear(nn.Linear):
    """An `nn.Linear` for many inputs and a small batch. It always computes in float32.

    `after_relu` says that a ReLU discards the gradient of every input that is zero.
    """

    threads = 1
    after_relu = False
    held: HeldSteps | None = None

    def __init__(self, *args: Any, after_relu: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.after_relu = after_relu
        self.register_state_dict_pre_hook(WideLinear.apply_held)
        self.register_load_state_dict_pre_hook(WideLinear.apply_held)

    def __getattr__(self, name: str) -> Any:
        if name == "weight":
            self.apply_held()
        return super().__getattr__(name)

    def apply_held(self, *_: Any) -> None:
        """Bring the weight up to date, for whoever is about to read it."""
        if self.held:
            self.held.apply()
            self.held = None

    def reset_parameters(self) -> None:
        if self.weight.is_cpu and self.weight.dtype == torch.float32:
            self.weight.data = torch.from_numpy(empty(self.weight.shape))
        bound = self.in_features**-0.5
        self.draw_uniform(bound)
        if self.bias is not None:
            nn.init.uniform_(self.bias, -bound, bound)

    def draw_uniform(self, bound: float) -> None:
        """New weights between -`bound` and `bound`, several times faster than torch draws them."""
        weight = self.weight
        if weight.is_cpu and weight.dtype == torch.float32 and weight.is_contiguous():
            values, seed = array(weight).ravel(), int(torch.randint(2**62, ()))
            in_threads(fill_uniform, torch.get_num_threads(), values, -bound, bound, seed)
        else:
            nn.init.uniform_(weight, -bound, bound)

    def forward(self, x: Tensor) -> Tensor:
        weight = self.held.start if self.held else self.weight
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
            out = WideFunction.apply(rows, weight, self)
        if self.bias is not None:
            out = out + self.bias
        return out.view(*x.shape[:-1], -1)


def sole_uses(loss: Tensor) -> dict[WideLinear, Any]:
    """Each wide layer whose weight the loss uses in one call of it alone, with that call's node.

    Only there may the weight change during the backward pass. A layer that is called twice, tied,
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
    return {n.layer: n for n, w in sole if not (w._backward_hooks or w._post_accumulate_grad_hooks)}
