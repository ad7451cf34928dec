"""A network's embedding, read from several of its layers without any help from its plugin."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from harness.core.samples import Samples
from harness.kits.cnn.fitted import Fitted

MOST_CONVOLUTIONS = 6


def embed(fitted: Fitted, samples: Samples) -> np.ndarray | None:
    """Each map's mean and spread at the input of some convolutions, and the last layer's input.

    Late layers keep only what tells the known classes apart, and a new device may differ from
    them in anything, so the convolutions are spread over the whole depth. None for a network
    without such layers.
    """
    kinds = (nn.Conv2d, nn.Linear)
    candidates = [layer for layer in fitted.network.modules() if isinstance(layer, kinds)]
    # Three copies of a sample show which layers get one input for each sample.
    probed = _pooled_inputs(fitted, samples[[0, 0, 0]], candidates)
    usable = [layer for layer, values in probed.items() if len(values) == 3]
    # The first convolution reads the pixels themselves.
    convolutions = [layer for layer in usable if isinstance(layer, nn.Conv2d)][1:]
    places = np.linspace(0, len(convolutions) - 1, min(len(convolutions), MOST_CONVOLUTIONS))
    layers: list[nn.Module] = [convolutions[round(place)] for place in places]
    layers += [layer for layer in usable if isinstance(layer, nn.Linear)][-1:]
    if not layers:
        return None
    rows = []
    for start in range(0, len(samples), fitted.batch):
        pooled = _pooled_inputs(fitted, samples[start : start + fitted.batch], layers)
        rows.append(torch.cat([pooled[layer] for layer in layers], 1).cpu())
    return torch.cat(rows).numpy()


def _pooled_inputs(fitted: Fitted, batch: Samples, layers: list[Any]) -> dict[nn.Module, Tensor]:
    """For those of the layers that the network calls, in the order of their first calls."""
    pooled: dict[nn.Module, Tensor] = {}

    def record(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        if layer in pooled or not inputs or inputs[0].dim() < 2:
            return
        values = inputs[0].float()
        if isinstance(layer, nn.Conv2d):
            mean = values.mean((-2, -1), keepdim=True)
            spread = (values - mean).square_().mean((-2, -1)).sqrt()
            pooled[layer] = torch.cat([mean[..., 0, 0], spread], -1).reshape(len(values), -1)
        else:
            pooled[layer] = values.reshape(len(values), -1, values.shape[-1]).mean(1)

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_pre_hook(record))
        replace(fitted, batch=len(batch)).logits(batch)
    return pooled
