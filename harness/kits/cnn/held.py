"""SGD steps of a dense layer, held as factors instead of being applied.

A step's gradient is `grad.T @ x`, of rank at most the batch. Momentum and weight decay are linear,
so the weight and its velocity are always a multiple of the starting weight plus multiples of those
products. A fit that shows a layer fewer samples than it has units thus only ever reads the weight,
and stores neither a velocity nor a gradient.
"""

import numpy as np
import torch
from torch import Tensor

from harness.kits.cnn.kernels.support import empty

WEIGHT, VELOCITY = 0, 1


class HeldSteps:
    def __init__(self, start: Tensor, room: int, velocities: dict[Tensor, Tensor]) -> None:
        self.start, self.count = start, 0
        self.velocities: dict[Tensor, Tensor] | None = velocities
        """The optimiser's, for as long as it may take another step."""
        self.inputs = torch.from_numpy(empty((room, start.shape[1])))
        self.grads = torch.zeros(room, len(start))
        self.multiples = np.zeros((2, 1 + room))
        """In the weight and in the velocity: of `start`, then of each sample's gradient."""
        self.multiples[WEIGHT, 0] = 1

    def has_room(self, samples: int) -> bool:
        return self.count + samples <= len(self.inputs)

    def add(self, x: Tensor, grad: Tensor, rate: float, momentum: float, decay: float) -> None:
        first, self.count = self.count, self.count + len(x)
        self.inputs[first : self.count], self.grads[first : self.count] = x, grad
        weight, velocity = self.multiples
        velocity[:] = momentum * velocity + decay * weight
        velocity[1 + first : 1 + self.count] = 1
        weight -= rate * velocity

    def factors(self, of: int = WEIGHT) -> tuple[float, Tensor, Tensor]:
        """(scale, grads, inputs), which stand for `scale * start + grads.T @ inputs`."""
        multiples = torch.from_numpy(self.multiples[of, 1 : 1 + self.count, None]).float()
        grads = multiples * self.grads[: self.count]
        return float(self.multiples[of, 0]), grads, self.inputs[: self.count]

    def apply(self) -> None:
        """Write the steps into the weight, and hand the optimiser the velocity."""
        # Through `data`: autograd may hold the weight for a pass that already used these steps.
        weight = self.start.data
        with torch.autocast(weight.device.type, enabled=False):
            if self.velocities is not None:
                scale, grads, inputs = self.factors(VELOCITY)
                self.velocities[self.start] = torch.addmm(weight, grads.T, inputs, beta=scale)
            scale, grads, inputs = self.factors(WEIGHT)
            weight.addmm_(grads.T.to(weight), inputs.to(weight), beta=scale)
