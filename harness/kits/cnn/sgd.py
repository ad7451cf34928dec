"""SGD with momentum and weight decay, as `torch.optim.SGD` defines it."""

from typing import Any

import torch
from torch import nn


class SGD:
    """Stands in for `torch.optim.SGD`, whose first use spends seconds importing a compiler."""

    def __init__(self, network: nn.Module, rate: float, momentum: float, decay: float) -> None:
        self.param_groups: list[dict[str, Any]] = [{"lr": rate}]
        self.momentum, self.decay = momentum, decay
        self.velocities = {p: torch.zeros_like(p) for p in network.parameters() if p.requires_grad}

    def zero_grad(self) -> None:
        for parameter in self.velocities:
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        for parameter, velocity in self.velocities.items():
            if parameter.grad is not None:
                velocity.mul_(self.momentum).add_(parameter.grad).add_(parameter, alpha=self.decay)
                parameter.sub_(velocity, alpha=self.param_groups[0]["lr"])
