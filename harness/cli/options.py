"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from harness.cli.output import Format

_DATA = "A folder, a manifest or a registered dataset."
_COMPONENT = "NAME or NAME:key=value,key=value."

Data = Annotated[str, Option(metavar="PATH|NAME", help=_DATA, show_default=False)]
Patcher = Annotated[
    str | None, Option(metavar="NAME", help=f"{_COMPONENT} By default, the dataset's own.")
]
Method = Annotated[str, Option(metavar="NAME", help=_COMPONENT, show_default=False)]
Datasets = Annotated[
    list[str] | None, Option("--data", metavar="PATH|NAME", help=f"{_DATA} Repeatable.")
]
Patchers = Annotated[
    list[str] | None, Option("--patcher", metavar="NAME", help=f"{_COMPONENT} Repeatable.")
]
Methods = Annotated[
    list[str] | None, Option("--method", metavar="NAME", help=f"{_COMPONENT} Repeatable.")
]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE", help="A plugin file. Repeatable.")
]
Folds = Annotated[int | None, Option(metavar="N", help="Folds in each repeat.", show_default="5")]
Repeats = Annotated[int | None, Option(metavar="N", help="Repeats of the folds.", show_default="5")]
Seed = Annotated[
    int | None, Option(metavar="N", help="Decides folds, patches and fits.", show_default="0")
]
LabelBy = Annotated[
    str | None,
    Option(
        metavar="COLUMN|REGEX",
        help="Take the classes from a manifest column, or from the file names.",
    ),
]
GroupBy = Annotated[
    str | None,
    Option(
        metavar="COLUMN|REGEX|image",
        help="Take the groups from a manifest column or the file names. A group never spans "
        "training and test.",
    ),
]
Order = Annotated[str, Option(metavar="A,B,...", help="The classes from earliest to latest.")]
Channel = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="grey, red, green, blue, or colour for methods that use it.",
        show_default="grey",
    ),
]
Device = Annotated[str, Option(metavar="auto|cpu|cuda", help="Where networks run.")]
Jobs = Annotated[
    int | None, Option(metavar="N", help="Folds to run at once.", show_default="one a core")
]
Memory = Annotated[
    float | None,
    Option(
        metavar="GB", help="Memory for all workers together.", show_default="90% of what is free"
    ),
]
Timeout = Annotated[float | None, Option(metavar="SECONDS", help="Fail a fold that takes longer.")]
DryRun = Annotated[bool, Option("--dry-run", help="Check everything, print the plan, and stop.")]
Formats = Annotated[Format, Option("--format", metavar="FORMAT", help="table, csv, json or latex.")]


def classes(order: str) -> list[str]:
    return order.split(",") if order else []
