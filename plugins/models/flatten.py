"""The step from maps to a dense layer."""

from typing import Any

import torch
from torch import Tensor, nn


class Flatten(nn.Module):
    """Pixel by pixel, as `FusedSequential` keeps maps in memory: `nn.Flatten` would copy them."""

    def forward(self, maps: Tensor) -> Tensor:
        return maps.permute(0, 2, 3, 1).flatten(1)


class FlattenByMap(Flatten):
    """Map by map. That lets a `WideLinear` skip the maps that are zero.

    The order is saved with the weights. Those that were saved without it are pixel by pixel.
    """

    by_map = True

    def __init__(self) -> None:
        super().__init__()
        self.register_load_state_dict_pre_hook(FlattenByMap.assume_by_pixel)

    def assume_by_pixel(self, state: dict[str, Any], prefix: str, *_: Any) -> None:
        state.setdefault(f"{prefix}_extra_state", torch.tensor(False))

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.by_map)

    def set_extra_state(self, state: Tensor) -> None:
        self.by_map = bool(state)

    def forward(self, maps: Tensor) -> Tensor:
        return maps.flatten(1) if self.by_map else super().forward(maps)
