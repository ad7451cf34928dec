"""The one training loop."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from harness.core.method import Context, Training
from harness.kits.cnn import feed
from harness.kits.cnn.blocks import all_compiled
from harness.kits.cnn.building import construct, seeded
from harness.kits.cnn.fitted import Fitted
from harness.kits.cnn.sgd import SGD, descend
from harness.kits.cnn.trainable import Trainable


def fit(model: Trainable, train: Training, context: Context) -> Fitted:
    _, slots, height, width = train.samples.shape
    shape, channels = (slots, height, width), train.samples.channels
    network = construct(model._builder(channels), shape, train.classes, context, channels)
    bits = 8 * train.samples[:1].pixels().itemsize
    arithmetic = model._arithmetic(bits, context.device)
    context.log.note(precision=arithmetic)
    reduced = arithmetic == "bfloat16"
    scaling = feed.Scaling.of(*model.scaling(train), context.device)
    if reduced:
        scaling = scaling.lossless()
    batch = model.batch_size(int(np.unique(train.cuts, return_counts=True)[1].max()))
    with seeded(context.seed + 2, context.device), torch.no_grad():
        model.calibrate(network, scaling(feed.calibration_samples(train.samples, context.device)))
    fitted = Fitted(network, shape, train.classes, scaling, batch, context.device, channels)

    # Torch's idle threads spin, and would hold up the kernels' own.
    threads = 1 if all_compiled(network) else torch.get_num_threads()
    with seeded(context.seed + 1, context.device), torch_threads(threads):
        loop = Loop(model, fitted, train, reduced)
        rng = np.random.default_rng(context.seed)
        plan = feed.epochs(train, model.strip_order == "in-order", rng)
        for epoch, rows in zip(range(model.epochs), plan, strict=False):
            if epoch == 0 and isinstance(loop.optimiser, SGD):
                loop.optimiser.expect(model.epochs * len(rows))
            loss, accuracy = loop.epoch(epoch, rows)
            require_finite(model, loss, f"its loss in epoch {epoch + 1}")
            context.log.epoch(loss=loss, accuracy=accuracy)
            if train.validation is not None and len(train.validation.labels):
                with seeded(context.seed, context.device):
                    loss, accuracy = validate(model, fitted, train.validation)
                context.log.epoch(val_loss=loss, val_accuracy=accuracy)
    if isinstance(loop.optimiser, SGD):
        loop.optimiser.finish()
    for name, values in network.named_parameters():
        require_finite(model, float(values.detach().sum()), f"its parameter {name}")
    network.zero_grad()
    return fitted


class Loop:
    def __init__(self, model: Trainable, fitted: Fitted, train: Training, reduced: bool) -> None:
        self.model, self.fitted, self.labels = model, fitted, train.labels
        self.pixels = feed.TrainingPixels(train.samples, fitted.device)
        self.optimiser = model.optimiser(fitted.network)
        self.rates = [group["lr"] for group in self.optimiser.param_groups]
        self.autocast = torch.autocast(torch.device(fitted.device).type, torch.bfloat16, reduced)

    def epoch(self, epoch: int, rows: np.ndarray) -> tuple[float, float]:
        """Train on the rows in near-equal batches, and give their mean loss and accuracy."""
        model, fitted = self.model, self.fitted
        labels, weights = feed.targets(self.labels[rows], fitted.device)
        steps = math.ceil(len(rows) / fitted.batch)
        batches = zip(
            self.pixels.batches(rows, steps),
            labels.tensor_split(steps),
            weights.tensor_split(steps),
            strict=True,
        )
        seen = []
        fitted.network.train()
        for step, (pixels, truth, weight) in enumerate(batches):
            factor = model.schedule(epoch + step / steps)
            for group, rate in zip(self.optimiser.param_groups, self.rates, strict=True):
                group["lr"] = rate * factor
            inputs = model.augment(fitted.scaling(pixels))
            with self.autocast:
                logits = fitted.network(inputs).float()
            losses = model.loss(logits, truth)
            descend(self.optimiser, (losses * weight).mean())
            seen.append((losses.detach(), logits.detach()))
        losses, logits = map(torch.cat, zip(*seen, strict=True))
        return summary(losses, logits, labels, weights)


def validate(model: Trainable, fitted: Fitted, withheld: Training) -> tuple[float, float]:
    """Of strips, the same one of each image every time: all would cost more than the epoch."""
    rows = np.sort(next(feed.epochs(withheld, False, np.random.default_rng(0))))
    labels, weights = feed.targets(withheld.labels[rows], fitted.device)
    logits = fitted.logits(withheld.samples[rows])
    return summary(model.loss(logits, labels), logits, labels, weights)


def summary(losses: Tensor, logits: Tensor, labels: Tensor, weights: Tensor) -> tuple[float, float]:
    """The class-weighted loss, and the plain share of samples that are right."""
    return float((losses * weights).mean()), float((logits.argmax(1) == labels).float().mean())


def require_finite(model: Trainable, value: float, what: str) -> None:
    if not math.isfinite(value):
        raise FloatingPointError(
            f"{model.name} diverged: {what} is not finite. Try a rate below {model.rate:g}."
        )


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
