"""The training loop that a competent user would write, as a stand-in for the product's trainer.

It trains the same layers by the same recipe, with the data on the device, PyTorch's fused SGD,
cuDNN's autotuning and TF32 convolutions. Unlike the product's trainer it is not deterministic.
"""

import math

import numpy as np
import torch
from torch import nn

import harness
from harness.kits.cnn import feed
from harness.kits.cnn.fitted import Fitted


def with_stock_layers(module: nn.Module) -> nn.Module:
    """The same network and weights, without the product's fast layers."""
    fast = type(module).__module__.startswith("harness.kits")
    if fast and isinstance(module, nn.Linear):
        stock = nn.Linear(module.in_features, module.out_features, device="meta")
        stock.weight, stock.bias = module.weight, module.bias
        return stock
    for name, child in module.named_children():
        setattr(module, name, with_stock_layers(child))
    return nn.Sequential(*module) if fast and isinstance(module, nn.Sequential) else module


def fit(
    model: harness.Model, train: harness.Training, context: harness.Context, compiler: str | None
) -> Fitted:
    """`compiler` is a back end of `torch.compile`, or None."""
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(context.seed)
    device, shape = context.device, train.samples.shape[1:]
    network = with_stock_layers(model.build(*shape, train.classes)).to(device)
    scaling = feed.Scaling.of(*model.scaling(train), device)
    with torch.no_grad():
        model.calibrate(network, scaling(feed.calibration_samples(train.samples, device)))
    if type(model).optimiser is harness.Model.optimiser:
        options = {"momentum": model.momentum, "weight_decay": model.weight_decay, "fused": True}
        optimiser = torch.optim.SGD(network.parameters(), model.rate, **options)
    else:
        optimiser = model.optimiser(network)
    forward = torch.compile(network, backend=compiler) if compiler else network
    reduced = model.bfloat16_safe and device == "cuda" and torch.cuda.is_bf16_supported(False)

    pixels = torch.from_numpy(train.samples.pixels()).to(device)
    labels = torch.tensor(train.labels, device=device).long()
    batch = model.batch_size(int(np.bincount(train.cuts).max()))
    steps, rates = math.ceil(len(labels) / batch), [group["lr"] for group in optimiser.param_groups]
    network.train()
    for epoch in range(model.epochs):
        total = torch.zeros((), device=device)
        for step, rows in enumerate(torch.randperm(len(labels), device=device).tensor_split(steps)):
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * model.schedule(epoch + step / steps)
            inputs = model.augment(scaling(pixels[rows]))
            with torch.autocast(device, torch.bfloat16, reduced):
                logits = forward(inputs)
            loss = model.loss(logits.float(), labels[rows]).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.detach()
        context.log.epoch(loss=total.item() / steps)
    context.log.note(trainer="plain")
    return Fitted(network, shape, train.classes, scaling, batch, device)
