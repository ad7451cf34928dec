"""The one training loop."""

import math
from typing import TYPE_CHECKING

import numpy as np
import torch

from harness.contracts.method import Context, Training
from harness.kits.cnn import feed
from harness.kits.cnn.fitted import Fitted

if TYPE_CHECKING:
    from harness.kits.cnn.model import Model


def fit(model: "Model", train: Training, context: Context) -> Fitted:
    device = torch.device(context.device)
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(context.seed)
        _, slots, height, width = train.samples.shape
        network = model.build(slots, height, width, train.classes)
        network.to(device, memory_format=torch.channels_last)
        offset, unit = model.scaling(train)
        result = Fitted(network, (slots, height, width), train.classes, offset, unit, device)
        optimiser = model.optimiser(network)
        rates = [group["lr"] for group in optimiser.param_groups]
        pixels = feed.Pixels(train.samples, device)
        rng = np.random.default_rng(context.seed)
        plan = feed.epochs(train, model.strip_order == "in-order", rng)
        batch = model.batch_size(int(np.unique(train.cuts, return_counts=True)[1].max()))
        for epoch in range(model.epochs):
            rows = next(plan)
            weights = feed.class_weights(train.labels[rows], train.classes)
            steps = np.array_split(rows, math.ceil(len(rows) / batch))
            total, right = torch.zeros(2, device=device)
            network.train()
            for index, step in enumerate(steps):
                for group, rate in zip(optimiser.param_groups, rates, strict=True):
                    group["lr"] = rate * model.schedule(epoch + index / len(steps))
                labels = torch.from_numpy(train.labels[step]).long().to(device)
                weight = torch.from_numpy(weights[train.labels[step]]).to(device)
                logits = network(model.augment(feed.scaled(pixels[step], offset, unit)))
                loss = (model.loss(logits, labels) * weight).mean()
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                total = total + loss.detach() * len(step)
                right = right + (logits.argmax(1) == labels).sum()
            if not total.isfinite():
                raise FloatingPointError(
                    f"{model.name} diverged in epoch {epoch + 1}; lower its rate"
                )
            context.log.epoch(loss=float(total) / len(rows), accuracy=float(right) / len(rows))
    return result
