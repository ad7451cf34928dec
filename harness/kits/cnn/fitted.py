"""A trained network: scoring with it, and its form as plain arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from harness.contracts.samples import Samples
from harness.errors import Inapplicable
from harness.kits.cnn.feed import scaled

Builder = Callable[[int, int, int, int], nn.Module]
PREFIX = "network."


@dataclass(frozen=True)
class Fitted:
    network: nn.Module
    shape: tuple[int, int, int]
    """(slots, height, width) of a sample."""
    classes: int
    offset: float
    unit: float
    device: torch.device

    @torch.no_grad()
    def logits(self, samples: Samples) -> Tensor:
        self.network.eval()
        parts = [torch.empty(0, self.classes, device=self.device)]
        for pixels in samples.batches():
            if pixels.shape[1:] != self.shape:
                raise Inapplicable(
                    f"the network was trained on samples of {self.shape} (slots, height, width), "
                    f"not {pixels.shape[1:]}; cut them with the patcher that it was trained with"
                )
            inputs = scaled(torch.from_numpy(pixels).to(self.device), self.offset, self.unit)
            parts += [self.network(part) for part in inputs.split(64)]
        return torch.cat(parts)

    def arrays(self) -> dict[str, Any]:
        state = {PREFIX + k: v.cpu().numpy() for k, v in self.network.state_dict().items()}
        sizes = np.array([*self.shape, self.classes])
        return {**state, "sizes": sizes, "offset": self.offset, "unit": self.unit}


def restore(build: Builder, saved: dict[str, Any], device: torch.device) -> Fitted:
    slots, height, width, classes = saved["sizes"].tolist()
    network = build(slots, height, width, classes)
    state = {
        k.removeprefix(PREFIX): torch.tensor(v) for k, v in saved.items() if k.startswith(PREFIX)
    }
    network.load_state_dict(state)
    shape = (slots, height, width)
    return Fitted(network.to(device), shape, classes, saved["offset"], saved["unit"], device)
