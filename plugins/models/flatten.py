"""The step from maps to a dense layer."""

from torch import Tensor, nn


class Flatten(nn.Module):
    """Pixel by pixel, as `FusedSequential` keeps maps in memory: `nn.Flatten` would copy them."""

    def forward(self, maps: Tensor) -> Tensor:
        return maps.permute(0, 2, 3, 1).flatten(1)
