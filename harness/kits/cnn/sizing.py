"""What a fold of a network costs, worked out without allocating it."""

import math

from torch import nn

from harness.core.errors import Inapplicable
from harness.core.method import Context, Cost, Workload
from harness.kits.cnn import blocks, feed
from harness.kits.cnn.building import construct, input_shape, seeded
from harness.kits.cnn.sgd import is_short_fit
from harness.kits.cnn.tracing import ForwardWork, LargeWeightsOnMeta, trace
from harness.kits.cnn.trainable import Trainable
from harness.kits.cnn.wide import WideLinear

THREADS = 8
"""For a fold that is long or large, and whose steps are long enough to share. Other folds finish
sooner side by side, since setting up a network uses one thread."""
LONG_SECONDS, LARGE_BYTES = 60, 8 << 30


def measure(model: Trainable, workload: Workload) -> tuple[nn.Module, ForwardWork]:
    if not workload.uniform:
        raise Inapplicable("the images differ in size; cut them with a patcher such as tiles")
    shape = (workload.slots, workload.height, workload.width)
    build = model._builder(workload.channels)
    try:
        with seeded(0):
            with LargeWeightsOnMeta():
                network = build(*shape, workload.classes)
            return network, trace(network, input_shape(shape, workload.channels))
    except RuntimeError as error:
        if "meta" not in str(error).lower():
            raise Inapplicable(
                f"the network of {model.name} cannot take {shape[0]} patch(es) of "
                f"{shape[1]}x{shape[2]} px: {error}. Try another patch size."
            ) from error
    # The network reads values, which meta tensors lack. Assume a small network's work.
    pixels = workload.sample_pixels
    network = construct(build, shape, workload.classes, Context(), workload.channels)
    return network, ForwardWork(2000 * pixels, 64 * pixels, 20)


def estimate(model: Trainable, workload: Workload) -> Cost:
    network, work = measure(model, workload)
    if work.output not in (None, (workload.classes,)):
        raise Inapplicable(
            f"the network of {model.name} gives a sample logits of shape {work.output}; "
            f"its last layer must give one for each of the {workload.classes} classes"
        )
    per_cut = workload.patcher_slots // workload.slots
    samples = workload.train_images * per_cut if workload.strips else workload.train_samples
    batch = max(min(model.batch_size(per_cut), samples), 1)
    weights = sum(p.numel() for p in network.parameters() if not nn.parameter.is_lazy(p))
    linear = [layer for layer in network.modules() if isinstance(layer, nn.Linear)]
    dense = sum(layer.in_features * layer.out_features for layer in linear)
    # The kit's own optimiser stores no gradient of a wide layer.
    fused = type(model).optimiser is Trainable.optimiser
    wide = [layer for layer in linear if fused and isinstance(layer, WideLinear)]
    unstored = sum(layer.weight.numel() for layer in wide)
    compiled = blocks.all_compiled(network)

    # Seconds, as fitted to one Zen 3 core.
    per_sample = work.convolved * 3e-11 + work.activations * (8e-10 if compiled else 2e-9)
    step = 1.5e-3 + work.operations * 4e-5 + batch * (per_sample + dense * 6e-11)
    step += unstored * 5e-10 + (weights - unstored) * 4e-9
    steps = model.epochs * math.ceil(samples / batch) + workload.test_samples / batch / 3
    seconds = steps * step + weights * 6e-9

    pixels = workload.train_samples * workload.sample_pixels
    resident = pixels * math.ceil(workload.bits / 8) if pixels <= feed.RESIDENT_PIXELS else 0
    # Weights and momentum; then a gradient, and a second moment or a temporary.
    state = 8 * weights + 8 * (weights - unstored)
    shown = model.epochs * samples
    for layer in wide:
        if workload.device == "cpu" and is_short_fit(layer, shown):
            state -= 4 * (layer.out_features - shown) * layer.in_features
    maps = batch * (work.activations * (4 if compiled else 6) + workload.sample_pixels * 12)
    memory = state + maps + resident + (128 << 20)
    threaded = (seconds > LONG_SECONDS or memory > LARGE_BYTES) and step > 0.02
    return Cost(seconds, memory, THREADS if threaded else 1)
