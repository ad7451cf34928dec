"""A trained network: scoring with it, and its form as plain arrays."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from harness.core.errors import Inapplicable
from harness.core.method import Context
from harness.core.samples import Samples
from harness.kits.cnn import precision
from harness.kits.cnn.building import Builder, Shape, construct
from harness.kits.cnn.feed import Scaling, planes

PREFIX = "network."


@dataclass(frozen=True)
class Fitted:
    network: nn.Module
    shape: Shape
    classes: int
    scaling: Scaling
    batch: int
    """As in training, so that scoring needs no more memory."""
    device: str
    channels: int = 1

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Release 0.2.0 made every network channels-last, on which a plugin's `view` can fail."""
        vars(self).update(state)
        for layer in self.network.modules():
            if isinstance(layer, nn.Conv2d):
                layer.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]

    @torch.no_grad()
    def logits(self, samples: Samples) -> Tensor:
        """Always in float32, where the rest of the batch cannot affect a sample."""
        self.network.eval()
        parts = [torch.empty(0, self.classes, device=self.device)]
        precision.reset()
        for start in range(0, len(samples), self.batch):
            some = samples[start : start + self.batch]
            if some.shape[1:] != self.shape:
                raise Inapplicable(
                    f"the network was trained on (slots, height, width) of {self.shape}, not "
                    f"{some.shape[1:]}; cut the images as it was done for its training"
                )
            inputs = self.scaling(torch.from_numpy(planes(some.pixels())).to(self.device))
            parts.append(self.network(inputs))
        return torch.cat(parts)

    def arrays(self) -> dict[str, Any]:
        state = {PREFIX + k: v.cpu().numpy() for k, v in self.network.state_dict().items()}
        sizes = np.array([*self.shape, self.classes, self.batch])
        offset, unit = (values.cpu().numpy() for values in self.scaling)
        return {**state, "sizes": sizes, "offset": offset, "unit": unit, "channels": self.channels}

    @classmethod
    def of_arrays(
        cls, build: Builder, saved: dict[str, Any], context: Context, channels: int
    ) -> Self:
        slots, height, width, classes, batch = saved["sizes"].tolist()
        shape = (slots, height, width)
        network = construct(build, shape, classes, context, channels)
        state = {
            key.removeprefix(PREFIX): torch.from_numpy(np.require(array, requirements="W"))
            for key, array in saved.items()
            if key.startswith(PREFIX)
        }
        network.load_state_dict(state)
        scaling = Scaling.of(saved["offset"], saved["unit"], context.device)
        return cls(network, shape, classes, scaling, batch, context.device, channels)
