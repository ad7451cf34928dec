"""One patcher and one method on one dataset: whether it can run, at what cost, under what key."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from harness.core.digest import seed_of, short
from harness.core.errors import Inapplicable, bullets
from harness.core.method import Cost, Method, Workload
from harness.core.records import Part, Setup, Split
from harness.evaluation.fold import Job, run_fold
from harness.patches.cut import Cut, Layouts
from harness.planning.dataset import LoadedDataset, part_of
from harness.planning.grid.schema import Grid
from harness.registry.shipping import Shipped
from harness.workers.task import Task

WHOLE = Part(label="whole", name="whole")
MOST_BOXES = 500


@dataclass(frozen=True)
class Patches:
    """A patcher that has been placed on every image."""

    part: Part
    cut: Cut
    layouts: Layouts
    strips: bool = False


@dataclass(frozen=True)
class Configuration:
    setup: Setup
    data: LoadedDataset
    patches: Patches
    method: Shipped[Method]
    splits: Sequence[Split]
    workload: Workload
    cost: Cost

    def job(self, split: Split) -> Job:
        setup, catalogue = self.setup, self.data.catalogue
        return Job(
            cut=self.patches.cut,
            method=self.method,
            workload=self.workload,
            precision=setup.precision,
            dataset_digest=catalogue.digest,
            labels=catalogue.labels,
            groups=catalogue.groups,
            ordered=catalogue.ordered,
            split=split,
            seed=seed_of(
                setup.seed, setup.patcher.name, setup.method.name, split.repeat, split.fold
            ),
        )

    def task(self, split: Split, timeout: float | None = None) -> Task:
        gpu = self.setup.device == "cuda"
        threads = 1 if gpu else self.cost.threads
        # On a GPU the estimate is of the card's memory; the host holds the samples.
        samples = (
            self.workload.train_samples * self.workload.sample_pixels * self.workload.bits // 4
        )
        memory = samples if gpu else self.cost.memory
        return Task(run_fold, self.job(split), threads, memory, gpu, timeout)


def workload_of(
    data: LoadedDataset, patches: Patches, method: Method, splits: Sequence[Split], device: str
) -> Workload:
    """The largest fold. Raises `Inapplicable` when the data cannot supply the folds."""
    layouts, catalogue = patches.layouts, data.catalogue
    if method.position_bound():
        _require_one_size(data)
    jointly = method.reads() == "slots"
    per_cut = 1 if jointly else layouts.slots
    split = max(splits, key=lambda each: layouts.counts[each.train].sum())
    train, test = int(layouts.counts[split.train].sum()), int(layouts.counts[split.test].sum())
    if split.quota:
        _require_quota(data, layouts, splits, split.quota)
        train, test = (count * len(catalogue.classes) for count in split.quota)
    height, width = layouts.sizes.max(axis=0).tolist()
    return Workload(
        train_samples=train * per_cut,
        test_samples=test * per_cut,
        train_images=min(len(split.train), train),
        slots=layouts.slots if jointly else 1,
        height=height,
        width=width,
        classes=len(catalogue.classes),
        patcher_slots=layouts.slots,
        strips=patches.strips,
        uniform=bool((layouts.sizes == layouts.sizes[0]).all()),
        shortest_side=int(layouts.sizes.min()),
        bits=data.pixels.pack.bits,
        device=device,
    )


def configure(
    data: LoadedDataset,
    patches: Patches,
    method: Method,
    shipped: Shipped[Method],
    splits: Sequence[Split],
    grid: Grid,
    device: str,
    command: str,
) -> Configuration:
    workload = workload_of(data, patches, method, splits, device)
    cost, precision = method.cost(workload), method.precision_on(workload)
    part, first = part_of(method, shipped), patches.layouts.of(0)
    shared = [grid.protocol.model_dump(exclude={"repeats"}), grid.seed, grid.channel, data.grouping]
    asked = [(each.name, each.params) for each in (patches.part, part)]
    content = [data.catalogue.digest, data.simulated, data.part.params, patches.cut.layout_key]
    boxes = [
        (top, left, first.height, first.width, slot)
        for sample in first.corners[:MOST_BOXES].tolist()
        for slot, (top, left) in enumerate(sample)
    ]
    family: Literal["cnn", "baseline", "control"]
    family = "control" if method.control else "cnn" if method.kind == "model" else "baseline"
    setup = Setup(
        key=short(content, shipped.key, asked, shared, device, precision),
        identity=short(data.identity, asked, shared),
        dataset=data.part,
        patcher=patches.part,
        method=part,
        family=family,
        dataset_digest=data.catalogue.digest,
        simulated=data.simulated,
        grouping=data.grouping,
        channel=grid.channel,
        protocol=grid.protocol,
        seed=grid.seed,
        device=device,
        precision=precision,
        command=command,
        created=time.time(),
        boxes=boxes[:MOST_BOXES],
    )
    return Configuration(setup, data, patches, shipped, splits, workload, cost)


def _require_one_size(data: LoadedDataset) -> None:
    shapes = data.pixels.pack.shapes[:, 1:]
    sizes, counts = np.unique(shapes, axis=0, return_counts=True)
    if len(sizes) > 1:
        height, width = usual = sizes[counts.argmax()]
        odd = np.flatnonzero((shapes != usual).any(axis=1))
        lines = [f"{data.catalogue.names[i]}: {shapes[i, 1]}x{shapes[i, 0]} px" for i in odd]
        raise Inapplicable(
            "it compares fixed positions, so all images need one size. Most are "
            f"{width}x{height} px; remove these, or choose another method:{bullets(lines)}"
        )


def _require_quota(
    data: LoadedDataset, layouts: Layouts, splits: Sequence[Split], quota: tuple[int, int]
) -> None:
    labels, classes = data.catalogue.labels, data.catalogue.classes
    for split in splits:
        sides = zip(("train", "test"), (split.train, split.test), quota, strict=True)
        for side, images, wanted in sides:
            found = np.bincount(labels[images], layouts.counts[images], len(classes)).astype(int)
            if found.min() < wanted:
                raise Inapplicable(
                    f"the hold-out asks for {wanted} {side} samples a class, and with groups kept "
                    f"apart '{classes[found.argmin()]}' has {found.min()} in repeat "
                    f"{split.repeat}. Add images, or lower `{side}` in the grid's protocol."
                )
