"""A small network on noise residuals: trained on random crops, scored on whole patches."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

import harness

from .discriminant import discriminant
from .muon import Muon
from .residual_network import Architecture, Network

SMALLEST = 8
FEWEST_CROPS, MOST_CROPS = 768, 6144
"""In an epoch: a small set is shown several times, and a set of large patches only in part.
Every patch gives at least one."""
FEWEST_STEPS = 24
"""In an epoch: a small set gets smaller batches, since it needs steps more than crops."""
WINDOW = 3
"""A patch more than this many crops wide or high is first cut to windows of that size."""
SCORED_PIXELS = 1 << 18
"""At a time, unless one patch is larger."""
REFIT_PIXELS = 1 << 26
COLOUR_COST = 1.6
"""Time and memory in colour over those in grey."""


class ResidualCnn(harness.Model):
    """A small CNN on squashed high-pass residuals, pooled over the patch. It ignores position."""

    name = "residual-cnn"
    bfloat16_safe = True
    uses_colour = True

    epochs: int = Field(16, ge=1)
    """Passes over the training side, each with one or more random crops of every patch."""
    batch: int = Field(64, ge=4)
    """The most crops in a step."""
    rate: float = Field(0.04, gt=0)
    """The highest learning rate of the convolutions; the other parameters get a fifth."""
    momentum: float = Field(0.9, ge=0, lt=1)
    """The momentum of the optimiser."""
    weight_decay: float = Field(0.05, ge=0)
    """The decoupled decay of every parameter outside the convolutions."""
    crop: int = Field(48, ge=SMALLEST)
    """The side of a training crop; at most seven eighths of the patch."""
    intensity: bool = True
    """Whether the network sees grey levels beside the residuals."""

    _architecture: Architecture = Architecture()

    def build(self, slots: int, height: int, width: int, classes: int) -> nn.Module:
        self._require_size(height, width)
        return Network(classes, self.intensity, self._architecture)

    def build_colour(self, slots: int, height: int, width: int, classes: int) -> nn.Module:
        self._require_size(height, width)
        return Network(classes, self.intensity, self._architecture, colour=True)

    def scaling(self, train: harness.Training) -> tuple[float, float]:
        """The median level, and a small step between neighbours: the noise, not the content."""
        drawn = np.random.default_rng(0).permutation(len(train.labels))[:256]
        pixels = train.samples[np.sort(drawn)].pixels().astype(np.int32)
        steps = np.abs(np.diff(pixels))
        unit = np.quantile(steps[steps > 0], 0.25) if steps.any() else 1
        return float(np.median(pixels)), float(unit)

    def optimiser(self, network: nn.Module) -> Any:
        return Muon(network, self.rate, self.momentum, self.weight_decay)

    def schedule(self, epoch: float) -> float:
        done = epoch / self.epochs
        return min(0.1 + done / 0.05, 1 - done)

    def augment(self, inputs: Tensor) -> Tensor:
        """No flips or turns, which would erase the traces that follow the scan direction."""
        height, width = map(self._cropped, inputs.shape[2:])
        tops = _starts(inputs.shape[2], height, len(inputs))
        lefts = _starts(inputs.shape[3], width, len(inputs))
        crops = inputs.unfold(2, height, 1).unfold(3, width, 1)
        return crops[torch.arange(len(inputs)), :, tops, lefts]

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return nn.functional.cross_entropy(logits, labels, reduction="none", label_smoothing=0.1)

    def cost(self, workload: harness.Workload) -> harness.Cost:
        super().cost(workload)  # Raises if the patches do not suit. Its estimate ignores crops.
        return self._cost_of_crops(workload)

    def _cost_of_crops(self, workload: harness.Workload) -> harness.Cost:
        height, width = workload.height, workload.width
        pixels, extra = height * width, COLOUR_COST if workload.channels == 3 else 1
        shown = workload.train_samples
        if workload.strips:
            shown = workload.train_images * workload.patcher_slots
        versions = workload.versions
        repeats = sum(self._crops_by_version(shown, versions, height, width)) / versions
        crop = self._cropped(height) * self._cropped(width)
        per_pixel = 1e-7 if self.precision_on(workload) == "bfloat16" else 2.4e-7
        batch = self._batch(round(shown * repeats))
        training = self.epochs * shown * repeats * (6e-3 / batch + crop * per_pixel)
        refitted = min(workload.train_samples * pixels, REFIT_PIXELS * versions)
        scored = refitted + workload.test_samples * pixels
        held = round(workload.train_samples * repeats) * math.prod(self._window(height, width))
        maps = 160 * max(pixels, SCORED_PIXELS) + 400 * batch * crop
        memory = 4 * min(workload.channels * held, 1 << 28) + int(extra * maps)
        return harness.Cost(extra * (training + scored * 1e-7), memory + (128 << 20))

    def fit(self, train: harness.Training, context: harness.Context) -> Any:
        _, slots, height, width = train.samples.shape
        shown = len(train.labels)
        if train.strips:
            shown = shown * len(np.unique(train.images)) // len(np.unique(train.cuts))
        generator = torch.Generator().manual_seed(context.seed)
        versions = np.zeros_like(train.labels) if train.versions is None else train.versions
        count = int(versions.max()) + 1
        repeats = np.array(self._crops_by_version(shown, count, height, width))[versions]
        windows = self._windows(train, repeats, generator)
        model = self.model_copy(update={"batch": self._batch(round(shown * repeats.mean()))})
        fitted = harness.Model.fit(model, windows, context)
        batch = max(1, SCORED_PIXELS // (height * width))
        fitted = replace(fitted, shape=(slots, height, width), batch=batch)
        self._before_refit(fitted.network)
        _refit_head(fitted, train, REFIT_PIXELS * count, np.random.default_rng(context.seed))
        return fitted

    def restore(self, saved: dict[str, Any], context: harness.Context) -> Any:
        """The architecture is read from the saved weights, since it differs between releases."""
        weights = (array for key, array in saved.items() if key.endswith(".weight"))
        widths = tuple(len(array) for array in weights if array.ndim == 4)
        pooled = saved["network.head.weight"].shape[1]
        model = self.model_copy()
        model._architecture = Architecture(widths, rms=pooled > widths[-1])
        return harness.Model.restore(model, saved, context)

    def _before_refit(self, network: Any) -> None:
        network.pool_rms()

    def _require_size(self, height: int, width: int) -> None:
        if min(height, width) < SMALLEST:
            raise harness.Inapplicable(
                f"{self.name} needs patches of {SMALLEST} px or more, not {height}x{width}; "
                "raise the patcher's size"
            )

    def _batch(self, crops: int) -> int:
        return min(self.batch, crops // FEWEST_STEPS)

    def _cropped(self, side: int) -> int:
        return min(self.crop, side - side // 8)

    def _window(self, height: int, width: int) -> tuple[int, int]:
        return min(height, WINDOW * self.crop), min(width, WINDOW * self.crop)

    def _crops_per_patch(self, patches: int, height: int, width: int) -> int:
        """How many crops an epoch takes of each patch: within the limits, half of its area."""
        half = round(height * width / (2 * self._cropped(height) * self._cropped(width)))
        return max(min(half, MOST_CROPS // patches), math.ceil(FEWEST_CROPS / patches))

    def _crops_by_version(self, patches: int, versions: int, height: int, width: int) -> list[int]:
        """Originals get as many crops as without `augment`, and their copies share as many."""
        original = self._crops_per_patch(max(patches // versions, 1), height, width)
        return [original, *(math.ceil(original / (versions - 1)) for _ in range(versions - 1))]

    def _windows(
        self, train: harness.Training, repeats: np.ndarray | int, generator: torch.Generator
    ) -> harness.Training:
        """Each patch so many times; a large one as random windows, so that a step reads little."""
        count, _, *patch = train.samples.shape
        rows = np.arange(count).repeat(repeats)
        samples, window = train.samples[rows], self._window(*patch)
        if window != tuple(patch):
            tops = _starts(patch[0], window[0], len(rows), generator).numpy()
            lefts = _starts(patch[1], window[1], len(rows), generator).numpy()
            cut, bounds = [], np.searchsorted(rows, np.arange(count + 1))
            for row, (first, last) in enumerate(pairwise(bounds)):
                [pixels] = train.samples[[row]].pixels()
                for top, left in zip(tops[first:last], lefts[first:last], strict=True):
                    cut.append(pixels[..., top : top + window[0], left : left + window[1]].copy())
            samples = harness.Samples.of(np.stack(cut))
        withheld = train.validation
        if withheld is not None and len(withheld.labels):
            withheld = self._windows(withheld, 1, torch.Generator().manual_seed(0))
        columns = {key: getattr(train, key)[rows] for key in ("labels", "groups", "images", "cuts")}
        return replace(train, samples=samples, validation=withheld, versions=None, **columns)


def _starts(side: int, part: int, count: int, generator: torch.Generator | None = None) -> Tensor:
    """Random offsets of a part. Some overshoot and are pulled back, or borders would go unseen."""
    room = side - part
    over = min(room, part) // 2
    return torch.randint(-over, room + over + 1, (count,), generator=generator).clamp_(0, room)


@torch.no_grad()
def _refit_head(
    fitted: Any, train: harness.Training, pixels: int, rng: np.random.Generator
) -> None:
    """Replace the head by a discriminant of whole patches, whose features are less noisy."""
    most = max(pixels // math.prod(fitted.shape) // train.classes, 2)
    members = (np.flatnonzero(train.labels == label) for label in range(train.classes))
    rows = np.sort(np.concatenate([rng.permutation(each)[:most] for each in members]))
    head, features = fitted.network.head, []
    with head.register_forward_pre_hook(lambda _, inputs: features.append(inputs[0].cpu())):
        fitted.logits(train.samples[rows])
    labels, images = (torch.from_numpy(each[rows]).long() for each in (train.labels, train.images))
    weights, biases = discriminant(torch.cat(features), labels, images)
    head.weight.copy_(weights)
    head.bias.copy_(biases)


@harness.hookimpl
def harness_models() -> list[type[harness.Model]]:
    return [ResidualCnn]
