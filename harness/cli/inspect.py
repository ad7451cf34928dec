"""`harness inspect`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli import options as o
from harness.cli import output
from harness.cli.verdicts import verdict_table
from harness.core.errors import InputError, bullets
from harness.core.text import counted, visible

if TYPE_CHECKING:
    from harness.planning.dataset import LoadedDataset


def inspect(
    data: o.Data,
    patcher: o.Patcher = None,
    plugin: o.Plugins = None,
    seed: o.Seed = None,
    label_by: o.LabelBy = None,
    group_by: o.GroupBy = None,
    order: o.Order = "",
    channel: o.Channel = None,
    out: Annotated[Path, typer.Option(help="Where to put the picture of the patches.")] = Path(
        "harness-inspect.png"
    ),
) -> None:
    """Describe a dataset, and draw what a patcher cuts.

    It lists the classes, groups and sizes, and looks for duplicates and for metadata that gives the
    class away. It trains nothing.
    """
    from harness.commands.inspect import inspect as inspect_dataset
    from harness.planning.grid.request import Request

    request = Request(
        data=[data],
        patcher=[patcher or "*"],
        plugin=plugin or (),
        seed=seed,
        label_by=label_by,
        group_by=group_by,
        order=o.classes(order),
        channel=channel,
    )
    found = inspect_dataset(request, patcher, out)
    _describe(found.data, found.facts)
    output.out.print(verdict_table(found.verdicts))
    if not isinstance(found.patches, Exception):
        layouts = found.patches.layouts
        samples, slots = counted(len(layouts.corners), "sample"), counted(layouts.slots, "slot")
        output.out.print(f"\n{found.patcher} cuts {samples} of {slots}. Picture: {out}")
    elif patcher:
        raise InputError(f"{found.patcher}: {found.patches}")
    else:
        output.out.print(f"\nThe default patcher, {found.patcher}, does not apply. {found.patches}")


def _describe(data: "LoadedDataset", facts: dict[str, list[str]]) -> None:
    from harness.data.layouts import grouping_advice

    catalogue, say = data.catalogue, output.out.print
    say(f"{data.part.label} (simulated data)" if data.simulated else data.part.label, style="bold")
    order = "from earliest to latest" if catalogue.ordered else "unordered"
    say(f"{len(catalogue.names):,} images in {len(catalogue.classes)} classes ({order})")
    if data.listing.labelling:
        say(f"Labels: {data.listing.labelling}")
    say(f"{len(catalogue.group_names):,} groups: {data.grouping}")
    if advice := grouping_advice(data.listing):
        say(advice, soft_wrap=True)
    if left_out := data.listing.left_out:
        say(f"Left out:{bullets([visible(name) for name in left_out], most=20)}")
    if data.may_leak:
        say("These look like ready-cut crops without groups: a run will ask for --group-by.")
    for name, texts in facts.items():
        counts = Counter(texts)
        common = ", ".join(f"{value} ({count:,})" for value, count in counts.most_common(4))
        if len(counts) > 4:
            common += f" and {len(counts) - 4:,} more"
        say(f"{name}: {common}")
    groups = {
        name: catalogue.groups[catalogue.labels == i] for i, name in enumerate(catalogue.classes)
    }
    rows = [
        {"class": n, "images": len(g), "groups": len(set(g.tolist()))} for n, g in groups.items()
    ]
    say()
    output.emit(rows, output.Format.table)
    say()
