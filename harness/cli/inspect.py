"""`harness inspect`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli import options as o
from harness.cli import output
from harness.cli.verdicts import verdict_table
from harness.core.errors import InputError

if TYPE_CHECKING:
    from harness.planning.dataset import LoadedDataset


def inspect(
    data: o.Data,
    patcher: o.Patcher = None,
    plugin: o.Plugins = None,
    seed: o.Seed = None,
    group_by: o.GroupBy = None,
    order: o.Order = "",
    channel: o.Channel = None,
    out: Annotated[Path, typer.Option(help="Where to put the picture of the patches.")] = Path(
        "harness-inspect.png"
    ),
) -> None:
    """Show a dataset's classes, groups, sizes and duplicates, and what a patcher cuts."""
    from harness.commands.audit.giveaways import check_duplicates, check_metadata, metadata
    from harness.commands.audit.picture import draw_patches
    from harness.commands.resources import Resources
    from harness.planning.dataset import open_dataset
    from harness.planning.grid.expand import Expansion
    from harness.planning.grid.request import Request
    from harness.planning.grid.spec import component_specs, label_of
    from harness.planning.patching import place_patchers
    from harness.store.results import Store

    axes = ([data], [patcher or "*"], (), plugin or ())
    request = Request(None, *axes, None, None, seed, group_by, o.classes(order), channel)
    store = Store()
    with Resources().local_pool(store) as pool:
        expansion = Expansion(request)
        opened = open_dataset(expansion.datasets[0].source, expansion.grid, pool)
        facts = metadata(opened)
        _describe(opened, facts)
        output.out.print(verdict_table([check_metadata(facts, opened), check_duplicates(opened)]))
        spec = expansion.default_patcher("crops" if opened.crops else "images")
        if patcher:
            spec, *_ = component_specs(patcher, "patcher", expansion.registry)
        chosen = spec.build(opened.patcher_defaults)
        [patches] = place_patchers(opened, [chosen], expansion.grid.seed, pool)
    if isinstance(patches, Exception):
        if patcher:
            raise InputError(f"{label_of(chosen)}: {patches}")
        output.out.print(f"\nThe default patcher, {label_of(chosen)}, does not apply. {patches}")
        return
    draw_patches(opened, patches, out)
    layouts = patches.layouts
    output.out.print(
        f"\n{patches.part.label} cuts {len(layouts.corners):,} samples of {layouts.slots} "
        f"slot{'s' * (layouts.slots > 1)}. Picture: {out}"
    )


def _describe(data: "LoadedDataset", facts: dict[str, list[str]]) -> None:
    catalogue, say = data.catalogue, output.out.print
    say(data.part.label + " (simulated data)" * data.simulated, style="bold")
    order = "from earliest to latest" if catalogue.ordered else "unordered"
    say(f"{len(catalogue.names):,} images in {len(catalogue.classes)} classes ({order})")
    say(f"{len(catalogue.group_names):,} groups: {data.grouping}")
    if data.may_leak:
        say("These look like ready-cut crops without groups: a run will ask for --group-by.")
    for name, texts in facts.items():
        counts = Counter(texts)
        common = ", ".join(f"{value} ({count:,})" for value, count in counts.most_common(4))
        say(f"{name}: {common}" + f" and {len(counts) - 4:,} more" * (len(counts) > 4))
    groups = {
        name: catalogue.groups[catalogue.labels == i] for i, name in enumerate(catalogue.classes)
    }
    rows = [
        {"class": n, "images": len(g), "groups": len(set(g.tolist()))} for n, g in groups.items()
    ]
    say()
    output.emit(rows, output.Format.table)
    say()
