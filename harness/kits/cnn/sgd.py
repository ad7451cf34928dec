"""SGD with momentum and weight decay, as `torch.optim.SGD` defines it."""

from typing import Any

import torch
from torch import Tensor, nn

from harness.kits.cnn.held import HeldSteps
from harness.kits.cnn.kernels.support import empty
from harness.kits.cnn.wide import Step, WideLinear, sole_uses


class SGD:
    """Stands in for `torch.optim.SGD`, whose first use spends seconds importing a compiler."""

    def __init__(self, network: nn.Module, rate: float, momentum: float, decay: float) -> None:
        self.param_groups: list[dict[str, Any]] = [{"lr": rate}]
        self.momentum, self.decay = float(momentum), float(decay)
        self.parameters: list[Tensor] = list(network.parameters())
        self.wide = [layer for layer in network.modules() if isinstance(layer, WideLinear)]
        self.velocities: dict[Tensor, Tensor] = {}

    def expect(self, samples: int) -> None:
        """Before the first step: the whole fit will show so many. More only cost time."""
        for layer in self.wide:
            weight = layer.weight
            plain = isinstance(weight, nn.Parameter) and weight.dtype == torch.float32
            if plain and weight.is_cpu and is_short_fit(layer, samples):
                layer.held = HeldSteps(weight, samples, self.velocities)

    def finish(self) -> None:
        """After the last step. Steps stay held, since scoring costs less than applying them."""
        for layer in self.wide:
            if layer.held:
                layer.held.velocities = None

    def velocity(self, parameter: Tensor) -> Tensor:
        if parameter not in self.velocities:
            self.velocities[parameter] = zeros_like(parameter)
        return self.velocities[parameter]

    def descend(self, loss: Tensor) -> None:
        """Backpropagate and take one step."""
        rate, nodes = float(self.param_groups[0]["lr"]), sole_uses(loss)
        for layer in self.wide:
            node = nodes.get(layer)
            if layer.held and not (node and layer.held.has_room(node.samples)):
                layer.apply_held()
            if node:
                velocity = None if layer.held else self.velocity(layer.weight)
                node.step = Step(velocity, rate, self.momentum, self.decay)
        loss.backward()
        moved = [p for p in self.parameters if p.grad is not None]
        if not moved:
            return
        velocities = [self.velocity(p) for p in moved]
        gradients: list[Any] = [p.grad for p in moved]
        with torch.no_grad():
            # In torch's order, so that the rounding is the same too.
            gradients = list(torch._foreach_add(gradients, moved, alpha=self.decay))
            torch._foreach_mul_(velocities, self.momentum)
            torch._foreach_add_(velocities, gradients)
            torch._foreach_add_(moved, velocities, alpha=-rate)
        for parameter in moved:
            parameter.grad = None


def is_short_fit(layer: nn.Linear, samples: int) -> bool:
    """Whether held steps take less memory than a velocity. Up to there they also save time."""
    return samples <= layer.out_features


def zeros_like(parameter: Tensor) -> Tensor:
    if parameter.is_cpu and parameter.dtype == torch.float32 and parameter.is_contiguous():
        return torch.from_numpy(empty(parameter.shape)).zero_()
    return torch.zeros_like(parameter)


def descend(optimiser: "torch.optim.Optimizer | SGD", loss: Tensor) -> None:
    if isinstance(optimiser, SGD):
        optimiser.descend(loss)
    else:
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
