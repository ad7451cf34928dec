"""A pretrained network, fine-tuned by the recipe of `residual-cnn`."""

import json
import math
from dataclasses import replace
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

import harness

from .muon import Muon
from .pretrained import planes
from .pretrained.backbone import DEFAULT, Backbone, Source, Stages, measure
from .pretrained.weights import config_of, digest_of
from .residual_cnn import ResidualCnn

FEWEST_CROPS = 1024
"""In an epoch. Every patch gives at least one."""
RESIDUAL_CNN_OPERATIONS = 5500
"""A backbone with so many operations a pixel takes as long as the network of `residual-cnn`."""


class Network(nn.Module):
    """Takes patches of any size."""

    def __init__(self, backbone: Backbone, classes: int, intensity: bool) -> None:
        super().__init__()
        self.backbone, self.intensity = backbone, intensity
        self.normalise = nn.BatchNorm1d(backbone.width, affine=False)
        self.head = nn.Linear(backbone.width, classes)
        # Random weights would send noise back into the pretrained ones during the first steps.
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        grey = planes.grey(inputs)
        residual = planes.residual(grey)
        level = grey if self.intensity else residual
        shown = [
            planes.squashed(level),
            planes.squashed(residual),
            planes.squashed(level, planes.COARSE),
        ]
        if inputs.shape[1] == 3:
            shown.append(planes.colour_residuals(inputs))
        return self.head(self.normalise(self.backbone(torch.cat(shown, 1))))


class PretrainedCnn(ResidualCnn):
    """The first stages of a pretrained network, fine-tuned on squashed levels and residuals."""

    name = "pretrained-cnn"
    bfloat16_safe = False

    backbone: Source = DEFAULT
    stages: Stages = 2
    epochs: int = Field(6, ge=1)
    batch: int = Field(32, ge=4)
    rate: float = Field(0.02, gt=0)

    _saved_config: dict[str, Any] | None = None

    def external_digest(self) -> str:
        return digest_of(self.backbone)

    def build(self, slots: int, height: int, width: int, classes: int) -> nn.Module:
        return self._network(height, width, classes, planes=3)

    def build_colour(self, slots: int, height: int, width: int, classes: int) -> nn.Module:
        return self._network(height, width, classes, planes=6)

    def calibrate(self, network: Any, inputs: Tensor) -> None:
        """Not in `build`, which planning and `restore` call too."""
        network.backbone.load_pretrained(self.backbone)

    def optimiser(self, network: nn.Module) -> Any:
        return Muon(network, self.rate, self.momentum, self.weight_decay, pretrained=True)

    def cost(self, workload: harness.Workload) -> harness.Cost:
        if not workload.uniform:
            raise harness.Inapplicable(
                "the images differ in size; cut them with a patcher such as tiles"
            )
        self._require_size(workload.height, workload.width)
        crop = self._cropped(workload.height), self._cropped(workload.width)
        features, operations = measure(self.backbone, self.stages, *crop)
        small = self._cost_of_crops(workload)
        factor = operations / RESIDUAL_CNN_OPERATIONS
        discriminant = features * (40 * workload.train_samples + 32 * features)
        return replace(
            small,
            seconds=small.seconds * factor + 2,
            memory=int(small.memory + factor * (64 << 20)) + discriminant + (384 << 20),
        )

    def fit(self, train: harness.Training, context: harness.Context) -> Any:
        context.log.note(weights_sha256=digest_of(self.backbone))
        return super().fit(train, context)

    def dump(self, fitted: Any) -> dict[str, Any]:
        return super().dump(fitted) | {"config": json.dumps(fitted.network.backbone.config)}

    def restore(self, saved: dict[str, Any], context: harness.Context) -> Any:
        """A saved model holds all its weights and their description, and needs no hub."""
        model = self.model_copy()
        model._saved_config = json.loads(saved["config"])
        return harness.Model.restore(model, saved, context)

    def _network(self, height: int, width: int, classes: int, planes: int) -> Network:
        self._require_size(height, width)
        config = self._saved_config or config_of(self.backbone)
        return Network(Backbone(config, self.stages, planes), classes, self.intensity)

    def _before_refit(self, network: Any) -> None:
        """Its pooling is the same in training and after."""

    def _crops_per_patch(self, patches: int, height: int, width: int) -> int:
        return math.ceil(FEWEST_CROPS / patches)


@harness.hookimpl
def harness_models() -> list[type[harness.Model]]:
    return [PretrainedCnn]
