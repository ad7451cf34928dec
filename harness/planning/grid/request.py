"""What was asked for on the command line or in Python, and how it amends a grid."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import get_args

from pydantic import ValidationError

from harness.core.channel import Channel
from harness.core.component import Component
from harness.core.errors import InputError, suggest
from harness.planning.grid.schema import Block, Grid, ProtocolSettings, load_grid
from harness.planning.grid.spec import Spec, label_of


@dataclass(frozen=True)
class Request:
    """Each field is the option of `harness run` with that name. None leaves the grid's value."""

    grid: str | Path | None = None
    data: Sequence[Spec] = ()
    patcher: Sequence[Spec] = ()
    method: Sequence[Spec] = ()
    plugin: Sequence[str | Path] = ()
    folds: int | None = None
    repeats: int | None = None
    seed: int | None = None
    group_by: str | None = None
    order: Sequence[str] = ()
    channel: str | None = None
    device: str = "auto"
    budget: str | None = None

    def amended_grid(self) -> tuple[Grid, Path]:
        """The grid with the options applied, all but the three axes; and its folder."""
        if self.grid is None and (self.patcher or self.method):
            grid, base = Grid(blocks=[Block(methods=["*"])]), Path()
        else:
            grid, base = load_grid(str(self.grid or "quick"))
        for option, valid in ("channel", get_args(Channel)), ("device", ("auto", "cpu", "cuda")):
            if (value := getattr(self, option)) not in (*valid, None):
                raise InputError(f"There is no --{option} '{value}'. {suggest(value, valid)}")
        protocol = type(grid.chosen_protocol())
        if self.folds is not None and "folds" not in protocol.model_fields:
            raise InputError(f"--folds does not apply: this grid's protocol is a {protocol.kind}.")
        numbers = {} if self.data else grid.without_data.model_dump(exclude_none=True)
        numbers |= {k: v for k in ("folds", "repeats") if (v := getattr(self, k)) is not None}
        given = {k: getattr(self, k) for k in ("seed", "group_by", "order", "channel", "budget")}
        try:
            changes = {k: v for k, v in given.items() if v not in (None, (), [])} | {
                "protocol": ProtocolSettings(**dict(grid.protocol) | numbers),
                "plugins": [*(str(base / path) for path in grid.plugins), *map(str, self.plugin)],
            }
            return Grid.model_validate(dict(grid) | changes), base
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            raise InputError(f"--{first['loc'][0]} {first['input']}: {cause}.") from None

    def command(self) -> str:
        """The command line that asks for the same."""
        words = ["harness", "run"]
        for option in fields(self):
            value = getattr(self, option.name)
            if value in (option.default, []):
                continue
            values = [value] if isinstance(value, str | Path | int) else value
            for each in [",".join(value)] if option.name == "order" else values:
                words += [f"--{option.name.replace('_', '-')}", _written(each)]
        return shlex.join(words)


def _written(value: object) -> str:
    if isinstance(value, Component):
        return label_of(value)
    return getattr(value, "name", "") if isinstance(value, type) else str(value)
