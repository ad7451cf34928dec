"""SGD with momentum and weight decay, as `torch.optim.SGD` defines it."""

from typing import Any

import torch
from torch import Tensor, nn

from harness.kits.cnn.kernels.support import empty
from harness.kits.cnn.wide import Step, sole_uses


class SGD:
    """Stands in for `torch.optim.SGD`, whose first use spends seconds importing a compiler."""

    def __init__(self, network: nn.Module, rate: float, momentum: float, decay: float) -> None:
        self.param_groups: list[dict[str, Any]] = [{"lr": rate}]
        self.momentum, self.decay = float(momentum), float(decay)
        self.velocities: dict[Tensor, Tensor] = {p: zeros_like(p) for p in network.parameters()}

    def descend(self, loss: Tensor) -> None:
        """Backpropagate and take one step."""
        rate = float(self.param_groups[0]["lr"])
        for node, weight in sole_uses(loss):
            node.step = Step(self.velocities[weight], rate, self.momentum, self.decay)
        loss.backward()
        moved = [p for p in self.velocities if p.grad is not None]
        if not moved:
            return
        velocities = [self.velocities[p] for p in moved]
        gradients: list[Any] = [p.grad for p in moved]
        with torch.no_grad():
            # In torch's order, so that the rounding is the same too.
            gradients = list(torch._foreach_add(gradients, moved, alpha=self.decay))
            torch._foreach_mul_(velocities, self.momentum)
            torch._foreach_add_(velocities, gradients)
            torch._foreach_add_(moved, velocities, alpha=-rate)
        for parameter in moved:
            parameter.grad = None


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
