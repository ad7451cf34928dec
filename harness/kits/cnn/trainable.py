"""The parameters and hooks by which a network plugin steers the trainer."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from harness.core.component import Kind
from harness.core.method import Augment, Method, Training, Workload
from harness.kits.cnn import feed, precision
from harness.kits.cnn.building import Builder
from harness.kits.cnn.sgd import SGD


class Trainable(Method):
    """All that the trainer and the cost estimate read of a `Model`."""

    kind: ClassVar[Kind] = "model"
    uses_gpu: ClassVar[bool] = True
    score_meaning: ClassVar[str] = "the network's softmax output, not a calibrated probability"
    bfloat16_safe: ClassVar[bool] = False
    """Set it only when fixed high-pass filters come first. A learned layer that reads the pixels
    themselves rounds a trace of one grey level away beside the scene's brightness."""

    epochs: int = Field(15, ge=1)
    """Passes over the training side. The last one is scored."""
    batch: int = Field(32, ge=1)
    """The most samples in a step."""
    rate: float = Field(0.01, gt=0)
    """The learning rate, before the schedule."""
    momentum: float = Field(0.9, ge=0, lt=1)
    """The momentum of SGD."""
    weight_decay: float = Field(0.0005, ge=0)
    """The L2 penalty on every parameter."""
    precision: Literal["auto", "float32"] = "auto"
    """`auto` trains in bfloat16 where the hardware gains and one grey level survives it."""
    strip_order: Literal["random", "in-order"] = "random"
    """How an epoch picks its one strip of each image, with a strip patcher."""
    degraded_copies: Augment = None

    @abstractmethod
    def build(self, slots: int, height: int, width: int, classes: int) -> nn.Module:
        """A network from floats of (batch, slots, height, width) to logits of (batch, classes).

        Torch's generator is seeded for it. Raise `Inapplicable` when the patches do not suit.
        """

    def build_colour(self, slots: int, height: int, width: int, classes: int) -> nn.Module:
        """As `build`, from (batch, 3 * slots, height, width): each slot's red, green and blue."""
        return self.build(3 * slots, height, width, classes)

    def _builder(self, channels: int) -> Builder:
        return self.build_colour if channels == 3 else self.build

    def scaling(self, train: Training) -> tuple[Any, Any]:
        """The offset and the unit of the input: a network sees (pixel - offset) / unit.

        Each is a number, or an array with one for each input plane.
        """
        return feed.mean_and_spread(train.samples)

    def calibrate(self, network: nn.Module, inputs: Tensor) -> None:
        """Adjust the new weights in place to a few scaled training samples, before any step."""

    def batch_size(self, patches_per_cut: int) -> int:
        """The most samples in a step, given how many slots were handed over one by one."""
        return self.batch

    def optimiser(self, network: nn.Module) -> "torch.optim.Optimizer | SGD":
        """Any torch optimiser. The default is SGD, with a fast step for a `WideLinear`."""
        return SGD(network, self.rate, self.momentum, self.weight_decay)

    def schedule(self, epoch: float) -> float:
        """The factor on the optimiser's rate, at a point from 0 up to `epochs`."""
        return 1.0

    def augment(self, inputs: Tensor) -> Tensor:
        """Vary a scaled training batch, with torch's generator. Never called for scoring."""
        return inputs

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """One loss a sample. The trainer weights them by class and takes the mean."""
        return nn.functional.cross_entropy(logits, labels, reduction="none")

    def augmented_with(self) -> str | None:
        return self.degraded_copies

    def precision_on(self, workload: Workload) -> str:
        return self._arithmetic(workload.bits, workload.device)

    def _arithmetic(self, bits: int, device: str) -> str:
        # bfloat16 holds 8 bits, so deeper pixels would lose their detail.
        allowed = self.bfloat16_safe and self.precision == "auto" and bits <= 8
        return "bfloat16" if allowed and precision.has_bfloat16(device) else "float32"
