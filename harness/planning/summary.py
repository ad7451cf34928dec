"""The plan as the user sees it before anything is trained."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np
from rich import box
from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from harness.core import machine
from harness.core.records import Split
from harness.core.text import duration, visible
from harness.planning.configuration import Configuration
from harness.planning.planner import Plan
from harness.store.cache import Cache
from harness.workers.process import IDLE_MEMORY
from harness.workers.task import Pool

Pending = Sequence[tuple[Configuration, Split]]


def size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def share_of_time(configuration: Configuration, pool: Pool) -> float:
    """What one of its folds adds to the length of the run."""
    cost = configuration.cost
    return cost.seconds / max(pool.jobs, min(cost.threads, machine.cores()))


def new_disk(pending: Pending, cache: Cache) -> int:
    """Bytes of patches and features that the cache may yet gain."""
    needs = {}
    for each in {each.setup.key: each for each, _ in pending}.values():
        layouts, pack, cut = each.patches.layouts, each.data.pixels.pack, each.patches.cut
        needs[each.setup.key] = each.cost.disk
        if not layouts.whole and not cache.holds("patches", cut.patch_key):
            pixels = layouts.slots * int(layouts.counts @ layouts.sizes.prod(axis=1))
            needs[cut.patch_key] = pixels * pack.bits // 8
    return sum(needs.values())


def plan_summary(plan: Plan, pending: Pending, pool: Pool, cache: Cache) -> RenderableType:
    parts: list[RenderableType] = []
    for _, group in groupby(plan.configurations, key=lambda each: id(each.data)):
        configurations = list(group)
        parts += [*_about_data(configurations[0]), _table(configurations, pending), ""]
    for heading, reasons in ("Skipped", plan.skipped), ("Cannot run", plan.faults):
        lines = [f"  {what}: {why.splitlines()[0]}" for what, why in reasons.items()]
        parts += [f"{heading}:", *lines, ""] if lines else []
    count, total = len(plan.configurations), sum(len(each.splits) for each in plan.configurations)
    parts.append(
        f"{count:,} configuration{'s' * (count != 1)}, {total:,} fold{'s' * (total != 1)}: "
        f"{total - len(pending):,} already done, {len(pending):,} to run."
    )
    if pending:
        costs = {each.setup.key: each.cost for each, _ in pending}.values()
        seconds = sum(share_of_time(each, pool) for each, _ in pending)
        seconds += sum(cost.once_seconds for cost in costs) / pool.jobs
        largest = max(cost.memory for cost in costs) + IDLE_MEMORY
        parts.append(
            f"Roughly {duration(seconds)} with {pool}; up to {size(largest)} of "
            f"memory a fold, and {size(new_disk(pending, cache))} more disk for the cache."
        )
    return Group(*parts)


def _about_data(first: Configuration) -> list[RenderableType]:
    setup, catalogue, pack = first.setup, first.data.catalogue, first.data.pixels.pack
    sizes = np.unique(pack.shapes, axis=0)
    shape = f"{sizes[0, 2]}x{sizes[0, 1]} px" if len(sizes) == 1 else f"{len(sizes)} sizes"
    classes = f"{len(catalogue.classes)} {'ordered ' * catalogue.ordered}classes"
    split, tests = first.splits[0], {each.test.tobytes() for each in first.splits}
    withheld = f", {len(split.validation):,} validation" if split.validation.size else ""
    lines: list[RenderableType] = [
        Text(visible(setup.dataset.label) + " (simulated data)" * setup.simulated, "bold"),
        f"  {len(catalogue.names):,} images ({shape}, {pack.bits}-bit, {setup.channel}), {classes}",
        f"  {len(catalogue.group_names):,} groups: {setup.grouping}",
        f"  {setup.protocol}, seed {setup.seed}; the first fold has {len(split.train):,} training"
        f"{withheld} and {len(split.test):,} test images",
    ]
    if setup.protocol.repeats > 1 and len(tests) == setup.protocol.per_repeat:
        lines.append("  The groups can be divided in only one way, so the repeats share folds.")
    return lines


def _table(configurations: list[Configuration], pending: Pending) -> Table:
    names = (Column(name, overflow="fold") for name in ("patcher", "method"))
    numbers = ("train samples", "folds to run", "a fold", "memory")
    columns = (*names, *(Column(name, justify="right") for name in numbers))
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    left = Counter(each.setup.key for each, _ in pending)
    for each in configurations:
        table.add_row(
            each.setup.patcher.label,
            each.setup.method.label + " (GPU)" * (each.setup.device == "cuda"),
            f"{each.workload.train_samples:,}",
            f"{left[each.setup.key]}/{len(each.splits)}",
            duration(each.cost.seconds / min(each.cost.threads, machine.cores())),
            size(each.cost.memory + IDLE_MEMORY),
        )
    return table
