"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from harness.cli.output import Format

_DATA = "A folder, a manifest or a registered dataset."
_COMPONENT = "NAME or NAME:key=value,key=value."

Data = Annotated[str, Option(help=_DATA, show_default=False)]
Patcher = Annotated[str | None, Option(help=f"{_COMPONENT} By default, the dataset's own.")]
Method = Annotated[str, Option(help=_COMPONENT, show_default=False)]
Datasets = Annotated[list[str] | None, Option("--data", help=f"{_DATA} Repeatable.")]
Patchers = Annotated[list[str] | None, Option("--patcher", help=f"{_COMPONENT} Repeatable.")]
Methods = Annotated[list[str] | None, Option("--method", help=f"{_COMPONENT} Repeatable.")]
Plugins = Annotated[list[Path] | None, Option("--plugin", help="A plugin file. Repeatable.")]
Folds = Annotated[int | None, Option(help="Folds a repeat.", show_default="5")]
Repeats = Annotated[int | None, Option(help="Repeats of the folds.", show_default="5")]
Seed = Annotated[int | None, Option(help="Decides folds, patches and fits.", show_default="0")]
LabelBy = Annotated[
    str | None, Option(metavar="COLUMN|REGEX", help="Where each image's class is written.")
]
GroupBy = Annotated[
    str | None, Option(metavar="COLUMN|REGEX|image", help="What must not span training and test.")
]
Order = Annotated[str, Option(metavar="A,B,...", help="The classes from earliest to latest.")]
Channel = Annotated[
    str | None,
    Option(help="grey, red, green, blue, or colour for methods that use it.", show_default="grey"),
]
Device = Annotated[str, Option(help="auto, cpu or cuda.")]
Jobs = Annotated[int | None, Option(help="Folds to run at once.", show_default="one a core")]
Memory = Annotated[
    float | None, Option(metavar="GB", help="For all workers.", show_default="90% of what is free")
]
Timeout = Annotated[float | None, Option(metavar="SECONDS", help="Fail a fold that takes longer.")]
DryRun = Annotated[bool, Option("--dry-run", help="Check everything, print the plan, and stop.")]
Formats = Annotated[Format, Option("--format", help="How to print.")]


def classes(order: str) -> list[str]:
    return order.split(",") if order else []
