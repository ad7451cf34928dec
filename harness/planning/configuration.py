"""One patcher and one method on one dataset: its key, its cost and the tasks for its folds."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from harness.core.digest import short
from harness.core.method import Cost, Method, Workload
from harness.core.records import Condition, Setup, Split
from harness.evaluation.conditions import run_fold
from harness.evaluation.fold import Job
from harness.planning.conditions import conditions_of, curve_sizes, with_conditions
from harness.planning.dataset import LoadedDataset, part_of
from harness.planning.grid.expand import Expansion
from harness.planning.patching import Patches
from harness.planning.workload import workload_of
from harness.registry.shipping import Code, Shipped, without_folders
from harness.store.results import Store
from harness.workers.task import Task

MOST_BOXES = 500


@dataclass(frozen=True)
class Configuration:
    setup: Setup
    data: LoadedDataset
    patches: Patches
    method: Shipped[Method]
    splits: Sequence[Split]
    workload: Workload
    cost: Cost
    conditions: tuple[Condition, ...] = ()
    """They are not in the key: a later run may add some to the same result."""

    def missing(self, store: Store) -> list[Split]:
        return store.missing(self.setup.key, self.splits, self.conditions)

    def job(self, split: Split) -> Job:
        setup, catalogue = self.setup, self.data.catalogue
        return Job(
            cut=self.patches.cut,
            method=self.method,
            workload=self.workload,
            precision=setup.precision,
            labels=catalogue.labels,
            groups=catalogue.groups,
            ordered=catalogue.ordered,
            split=split,
            coordinates=(setup.seed, setup.patcher.name, setup.method.name),
            conditions=self.conditions,
        )

    def task(self, split: Split, timeout: float | None = None) -> Task:
        job, cost, workload = self.job(split), self.cost, self.workload
        if self.setup.device == "cpu":
            return Task(run_fold, job, cost.threads, cost.memory, timeout=timeout)
        # The cost is of the GPU's memory. The host holds the samples and one copy of them, and the
        # new network before it moves to the GPU, whose weights are at most half of the cost.
        samples = 2 * workload.train_samples * workload.sample_pixels * workload.bits // 8
        host = min(samples, cost.memory) + cost.memory // 2
        return Task(run_fold, job, 1, host, gpu=True, timeout=timeout, gpu_memory=cost.memory)


def configure(
    expansion: Expansion,
    data: LoadedDataset,
    splits: Sequence[Split],
    patches: Patches,
    method: Method,
    code: Code,
    device: str,
) -> Configuration:
    """`code` is the method's. Raises `Inapplicable` when the method cannot run on these patches."""
    grid, first_repeat = expansion.grid, [split.digest for split in splits if split.repeat == 1]
    protocol = data.protocol.record(len(first_repeat))
    colour = data.colour if method.uses_colour else None
    channel = (colour or data).origin.channel
    patches = replace(patches, cut=replace(patches.cut, colour=colour))
    workload = workload_of(data, patches, method, splits, device)
    cost, precision = method.cost(workload), method.precision_on(workload)
    sizes = curve_sizes(data.catalogue, splits, patches.layouts.counts)
    conditions = conditions_of(grid, sizes, method)
    cost = with_conditions(cost, conditions, sizes)
    shipped = Shipped.of(method, code)
    part = part_of(method, shipped)
    settings = [protocol.settings, grid.seed, channel]
    plugin = data.origin.plugin
    dataset_params = without_folders(data.part.params, plugin.params if plugin else {})
    # Later repeats may be added to the same result, so `Store.missing` checks their splits.
    key = short(
        first_repeat,
        [data.content, data.simulated, dataset_params, settings, device, precision],
        [patches.part.name, patches.cut.patches_key],
        [method.name, Shipped.of(method.canonical(workload), code).key],
    )
    asked = [(each.name, each.params) for each in (patches.part, part)]
    asked_settings = [data.protocol.asked_for(), grid.seed, channel]
    setup = Setup(
        key=key,
        identity=short(data.identity, asked, asked_settings, grid.group_by),
        dataset=data.part,
        patcher=patches.part,
        method=part,
        family=_family(method),
        dataset_digest=data.catalogue.digest,
        simulated=data.simulated,
        grouping=data.grouping,
        group_by=grid.group_by,
        label_by=grid.label_by,
        channel=channel,
        colour_digest=colour.content if colour else "",
        protocol=protocol,
        seed=grid.seed,
        device=device,
        precision=precision,
        core_code=patches.cut.core,
        command=expansion.request.command(),
        created=time.time(),
        boxes=_boxes(patches),
    )
    return Configuration(setup, data, patches, shipped, splits, workload, cost, conditions)


def _family(method: Method) -> Literal["cnn", "baseline", "control"]:
    if method.control:
        return "control"
    return "cnn" if method.kind == "model" else "baseline"


def _boxes(patches: Patches) -> list[tuple[int, int, int, int, int]]:
    first = patches.layouts.of(0)
    return [
        (top, left, first.height, first.width, slot)
        for sample in first.corners[:MOST_BOXES].tolist()
        for slot, (top, left) in enumerate(sample)
    ][:MOST_BOXES]
