"""What a fold of a network costs, worked out without allocating it."""

from typing import TYPE_CHECKING

import torch

from harness.contracts.method import Cost, Workload
from harness.errors import Inapplicable

if TYPE_CHECKING:
    from harness.kits.cnn.model import Model


def estimate(model: "Model", workload: Workload) -> Cost:
    if not workload.uniform:
        raise Inapplicable("the images differ in size; cut them with a patcher such as tiles")
    with torch.device("meta"):
        network = model.build(workload.slots, workload.height, workload.width, workload.classes)
    weights = sum(p.numel() for p in network.parameters())
    pixels = workload.train_samples * workload.sample_pixels
    return Cost(pixels * model.epochs * 2e-7, weights * 12 + pixels + (200 << 20))
