"""Muon (Jordan et al., 2024) for convolutions, and Adam for the other parameters."""

import math
from typing import Any

import torch
from torch import Tensor, nn

ADAM_RATE = 0.2
"""As a share of the convolutions' rate."""
ADAM_BETA2 = 0.99


def orthogonalise(matrix: Tensor) -> Tensor:
    """Move the singular values towards 1 by Newton-Schulz steps, and keep the directions."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix


class Muon:
    """Not a `torch.optim.Optimizer`, whose first use spends seconds importing a compiler.

    Every convolution's weights are held at a fixed norm. So it must feed a normalisation, unless
    the network is `pretrained`: then each keeps the norm that it came with.
    """

    def __init__(
        self,
        network: nn.Module,
        rate: float,
        momentum: float,
        decay: float,
        pretrained: bool = False,
    ) -> None:
        self.param_groups: list[dict[str, Any]] = [{"lr": rate}]
        self.momentum, self.decay, self.steps = momentum, decay, 0
        self.means: dict[Tensor, Tensor] = {p: torch.zeros_like(p) for p in network.parameters()}
        self.squares = {p: torch.zeros_like(p) for p in self.means if p.ndim < 4}
        self.norms = {p: float(p.detach().norm()) for p in self.means if pretrained}

    def zero_grad(self) -> None:
        for parameter in self.means:
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        rate = self.param_groups[0]["lr"]
        self.steps += 1
        for parameter, mean in self.means.items():
            if (gradient := parameter.grad) is None:
                continue
            mean.lerp_(gradient, 1 - self.momentum)
            if parameter in self.squares:
                self._adam(parameter, gradient, rate * ADAM_RATE)
            else:
                update = orthogonalise(gradient.lerp(mean, self.momentum).flatten(1))
                unit = math.sqrt(min(update.shape))
                norm = self.norms.get(parameter, unit)
                parameter.mul_(norm / parameter.norm())
                parameter.sub_(update.reshape_as(parameter), alpha=rate * (norm / unit))

    def _adam(self, parameter: Tensor, gradient: Tensor, rate: float) -> None:
        square = self.squares[parameter].lerp_(gradient.square(), 1 - ADAM_BETA2)
        correction = math.sqrt(1 - ADAM_BETA2**self.steps) / (1 - self.momentum**self.steps)
        parameter.mul_(1 - rate * self.decay)
        denominator = square.sqrt().add_(1e-8)
        parameter.addcdiv_(self.means[parameter], denominator, value=-rate * correction)
