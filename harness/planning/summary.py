"""The plan as the user sees it before anything is trained."""

import math
from itertools import groupby

import numpy as np
from rich import box
from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from harness.core.errors import bullets
from harness.core.text import counted, duration, visible
from harness.patches.degrade import augmentations
from harness.patches.versions import degraded_key
from harness.planning.colour import colour_note
from harness.planning.configuration import Configuration
from harness.planning.estimates import slowness
from harness.planning.planner import Plan
from harness.planning.schedule import Schedule
from harness.store.cache import Cache
from harness.workers.process import IDLE_MEMORY
from harness.workers.task import Pool

START_SECONDS = 8
"""Starting the workers, and loading what the report and MLflow need."""
LONG_SECONDS = 3600
"""For a run longer than this, the plan suggests a budget."""


def size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def closing_seconds(configurations: int) -> float:
    """What the report and MLflow take after the last fold."""
    return slowness() * (4 + 0.25 * configurations)


def new_disk(schedule: Schedule, cache: Cache) -> int:
    """Bytes of patches and features that the cache may yet gain."""
    needs = {}
    for each in (each for each, count in schedule.remaining() if count):
        layouts, pack, cut = each.patches.layouts, each.data.pixels.pack, each.patches.cut
        needs[each.setup.key] = each.cost.disk
        pixels = cut.channels * layouts.slots * int(layouts.counts @ layouts.sizes.prod(axis=1))
        degraded = [c.name for c in each.conditions if c.kind == "degradation"]
        degraded += map(str, augmentations(each.method.load().augmented_with()))
        keys = [degraded_key(cut, name) for name in degraded]
        if not layouts.whole:
            keys.append(cut.patches_key)
        needs |= {key: pixels * pack.bits // 8 for key in keys if not cache.holds("patches", key)}
    return sum(needs.values())


def plan_summary(
    plan: Plan, schedule: Schedule, pool: Pool, cache: Cache, budget: float | None = None
) -> RenderableType:
    parts: list[RenderableType] = []
    for _, group in groupby(plan.configurations, key=lambda each: id(each.data)):
        configurations = list(group)
        parts += [*_about_data(configurations), _table(configurations, schedule), ""]
    same = {what: f"the same as {other}" for what, other in plan.duplicates.items()}
    lists = {"Skipped": plan.skipped, "Not trained twice": same, "Cannot run": plan.faults}
    for heading, reasons in lists.items():
        if reasons:
            lines = [f"  {what}: {why.splitlines()[0]}" for what, why in reasons.items()]
            parts += [f"{heading}:", *lines, ""]
    total, left = sum(len(each.splits) for each in plan.configurations), schedule.unfinished.total()
    parts.append(
        f"{counted(len(plan.configurations), 'configuration')}, {counted(total, 'fold')}: "
        f"{total - left:,} already done, {left:,} to run."
    )
    if left:
        parts += _about_cost(schedule, pool, cache, budget)
    return Group(*parts)


def _about_cost(schedule: Schedule, pool: Pool, cache: Cache, budget: float | None) -> list[str]:
    start, remaining = slowness() * START_SECONDS, schedule.remaining()
    first = start + schedule.estimates.run(schedule.before_ranking())
    last_fold = start + schedule.estimates.run(remaining)
    seconds = last_fold + closing_seconds(len(remaining))
    largest = max(each.cost.memory for each, count in remaining if count) + IDLE_MEMORY
    lines = [
        f"Roughly {duration(seconds)} with {pool}; up to {size(largest)} of memory a fold, and "
        f"{size(new_disk(schedule, cache))} more disk for the cache."
    ]
    if not schedule.ranking_stands and first < last_fold:
        lines.append(
            f"The first ranking, one repeat of each method, stands after about {duration(first)}."
        )
    if budget:
        lines.append(
            f"The budget is {duration(budget)}. Configurations that are clearly behind will be "
            "stopped early."
        )
    elif seconds > LONG_SECONDS:
        minutes = 10 * math.ceil(2 * first / 600)
        example = f"{minutes}m" if 60 * minutes < seconds else "1h"
        lines.append(
            f"To end sooner, add --budget {example}: it stops the configurations that are clearly "
            "behind, and a later run goes on from there."
        )
    return lines


def _about_data(configurations: list[Configuration]) -> list[RenderableType]:
    first = configurations[0]
    setup, catalogue, pack = first.setup, first.data.catalogue, first.data.pixels.pack
    sizes = np.unique(pack.shapes, axis=0)
    shape = f"{sizes[0, 2]}x{sizes[0, 1]} px" if len(sizes) == 1 else f"{len(sizes)} sizes"
    channel = (first.data.colour or first.data).origin.channel
    kind = "ordered classes" if catalogue.ordered else "classes"
    counts = zip(catalogue.classes, np.bincount(catalogue.labels), strict=True)
    classes = ", ".join(f"{name} ({count:,})" for name, count in counts)
    split, tests = first.splits[0], {each.test.tobytes() for each in first.splits}
    withheld = f", {len(split.validation):,} validation" if split.validation.size else ""
    if labelling := first.data.listing.labelling:
        classes += f"; from the {visible(labelling)}"
    lines: list[RenderableType] = [
        Text(
            visible(setup.dataset.label) + (" (simulated data)" if setup.simulated else ""), "bold"
        ),
        f"  {len(catalogue.names):,} images ({shape}, {pack.bits}-bit, {channel})",
        f"  {len(catalogue.classes)} {kind}: {classes}",
        f"  {len(catalogue.group_names):,} groups: {visible(setup.grouping)}",
        f"  {setup.protocol}, seed {setup.seed}; the first fold has {len(split.train):,} training"
        f"{withheld} and {len(split.test):,} test images",
    ]
    if colour := first.data.colour_pixels:
        lines.append(f"  {colour_note(colour.coloured)}")
    lines += [f"  {note}" for note in first.data.notes]
    if names := dict.fromkeys(c.name for each in configurations for c in each.conditions):
        lines.append(f"  Also scored at: {'; '.join(names)}")
    if left_out := first.data.listing.left_out:
        listed = bullets([f"  {visible(name)}" for name in left_out], most=20)
        lines.append(f"  Left out (not an image, in no class or not in the manifest):{listed}")
    if setup.protocol.repeats > 1 and len(tests) == setup.protocol.per_repeat:
        lines.append("  The groups can be divided in only one way, so the repeats share folds.")
    return lines


def _table(configurations: list[Configuration], schedule: Schedule) -> Table:
    names = (Column(name, overflow="fold") for name in ("patcher", "method"))
    numbers = ("train samples", "folds to run", "a fold", "memory")
    columns = (*names, *(Column(name, justify="right") for name in numbers))
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for each in configurations:
        method = each.setup.method.label + each.setup.colour_mark
        table.add_row(
            each.setup.patcher.label,
            method + (" (GPU)" if each.setup.device == "cuda" else ""),
            f"{each.workload.train_samples:,}",
            f"{schedule.unfinished[each.setup.key]}/{len(each.splits)}",
            duration(schedule.estimates.fold(each)),
            size(each.cost.memory + IDLE_MEMORY),
        )
    return table
