"""A frozen pretrained network as a feature extractor, with a linear discriminant."""

import json
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

import harness

from .discriminant import discriminant
from .pretrained import planes
from .pretrained.backbone import DEFAULT, Backbone, Source, Stages, measure
from .pretrained.weights import config_of, digest_of

PIXELS_AT_ONCE = 1 << 17
"""Unless one patch is larger. Small batches keep the maps in the CPU's cache."""
SECONDS_PER_OPERATION = 1.7e-11
PREFIX = "backbone."


class FrozenNetwork(NamedTuple):
    """A backbone with its pretrained weights, and the discriminant that was fitted on top."""

    backbone: Backbone
    weights_sha256: str
    weights: np.ndarray
    biases: np.ndarray


class PretrainedFeatures(harness.Method):
    """The pooled first stages of a frozen pretrained network, with a linear discriminant."""

    name = "pretrained-features"
    kind = "model"
    uses_colour = True
    score_meaning = "the softmax of a linear discriminant, not a calibrated probability"

    backbone: Source = DEFAULT
    stages: Stages = 2
    degraded_copies: harness.Augment = None

    def external_digest(self) -> str:
        return digest_of(self.backbone)

    def augmented_with(self) -> str | None:
        return self.degraded_copies

    def cost(self, workload: harness.Workload) -> harness.Cost:
        if not workload.uniform:
            raise harness.Inapplicable(
                "the images differ in size; cut them with a patcher such as tiles"
            )
        width, operations = measure(self.backbone, self.stages, workload.height, workload.width)
        passes = 3 if workload.channels == 3 else 2
        features, pixels = passes * width, workload.height * workload.width
        samples = workload.train_samples + workload.test_samples
        discriminant = features * (40 * workload.train_samples + 32 * features)
        return harness.Cost(
            seconds=0.5 + 1e-10 * features**2 * (workload.train_samples + features / 4),
            memory=(512 << 20) + 1000 * max(pixels, PIXELS_AT_ONCE) + discriminant,
            once_seconds=samples * pixels * passes * operations * SECONDS_PER_OPERATION,
            disk=4 * samples * features,
        )

    def fit(self, train: harness.Training, context: harness.Context) -> FrozenNetwork:
        backbone, digest = Backbone(config_of(self.backbone), self.stages), self.external_digest()
        backbone.load_pretrained(self.backbone)
        features = self._features(backbone.eval(), digest, train.samples)
        context.log.note(weights_sha256=digest, features=features.shape[1])
        labels, images = (torch.from_numpy(each).long() for each in (train.labels, train.images))
        weights, biases = discriminant(torch.from_numpy(features), labels, images)
        return FrozenNetwork(backbone, digest, weights.numpy(), biases.numpy())

    def score(
        self, fitted: FrozenNetwork, samples: harness.Samples, context: harness.Context
    ) -> np.ndarray:
        logits = self.embed_samples(fitted, samples, context).astype(float) @ fitted.weights.T
        return torch.from_numpy(logits + fitted.biases).softmax(1).numpy()

    def embed_samples(
        self, fitted: FrozenNetwork, samples: harness.Samples, context: harness.Context
    ) -> np.ndarray:
        return self._features(fitted.backbone, fitted.weights_sha256, samples)

    def dump(self, fitted: FrozenNetwork) -> dict[str, Any]:
        """With the frozen stages, so that a model needs no hub and its weights cannot change."""
        state = {PREFIX + key: value.numpy() for key, value in fitted.backbone.state_dict().items()}
        return fitted._asdict() | state | {"backbone": json.dumps(fitted.backbone.config)}

    def restore(self, saved: dict[str, Any], context: harness.Context) -> FrozenNetwork:
        backbone = Backbone(json.loads(saved["backbone"]), self.stages)
        backbone.load_state_dict(
            {key: torch.tensor(saved[PREFIX + key]) for key in backbone.state_dict()}
        )
        return FrozenNetwork(
            backbone.eval(), saved["weights_sha256"], saved["weights"], saved["biases"]
        )

    def _features(self, backbone: Backbone, digest: str, samples: harness.Samples) -> np.ndarray:
        return samples.features(partial(_extract, backbone), f"{digest} stages={self.stages}")


@torch.no_grad()
def _extract(backbone: Backbone, batch: np.ndarray) -> np.ndarray:
    """A pass over the levels, one over the residuals and, in colour, one between the channels."""
    height, width = batch.shape[-2:]
    step, rows = max(1, PIXELS_AT_ONCE // (height * width)), []
    for start in range(0, len(batch), step):
        pixels = _in_steps_of_noise(batch[start : start + step])
        grey = planes.grey(pixels)
        level = grey - grey.flatten(1).median(1).values.view(-1, 1, 1, 1)
        shown = [planes.squashed(level), planes.squashed(planes.residual(grey))]
        if pixels.shape[1] == 3:
            shown.append(planes.colour_residuals(pixels))
        rows.append(torch.cat([backbone(each.expand(-1, 3, -1, -1)) for each in shown], 1))
    features = torch.cat(rows)
    # A signed square root, smooth at zero, evens out the variance of rare and common responses.
    return (features / (features.abs() + 1e-3).sqrt()).numpy()


def _in_steps_of_noise(patches: np.ndarray) -> Tensor:
    """A step is one level of 8 bits. Deeper data has any range, so each patch gives its own."""
    pixels = patches.reshape(len(patches), -1, *patches.shape[-2:]).astype(np.float32)
    if patches.itemsize > 1:
        for patch in pixels:
            steps = np.abs(np.diff(patch))
            patch /= np.quantile(steps[steps > 0], 0.25) if steps.any() else 1
    return torch.from_numpy(pixels)


@harness.hookimpl
def harness_models() -> list[type[harness.Method]]:
    return [PretrainedFeatures]
