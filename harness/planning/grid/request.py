"""What was asked for on the command line or in Python, and how it amends a grid."""

import ast
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from harness.core.channel import channel_named
from harness.core.component import Component
from harness.core.errors import InputError, suggest
from harness.planning.grid.schema import Block, Grid, ProtocolSettings, load_grid
from harness.planning.grid.spec import Spec, label_of
from harness.protocols import Protocol, protocols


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
    label_by: str | None = None
    group_by: str | None = None
    order: Sequence[str] = ()
    channel: str | None = None
    device: str = "auto"
    budget: str | None = None
    protocol: str | None = None
    test_data: str | None = None
    across: str | None = None
    degrade: Sequence[str] = ()
    curve: Sequence[str] = ()

    def amended_grid(self) -> tuple[Grid, Path]:
        """The grid with the options applied, all but the three axes; and its folder."""
        if self.grid is None and (self.patcher or self.method):
            grid, base = Grid(blocks=[Block(methods=["*"])]), Path()
        else:
            grid, base = load_grid(str(self.grid or "quick"))
        if self.channel is not None:
            channel_named(self.channel, "--channel")
        choices = {
            "device": ("auto", "cpu", "cuda"),
            "protocol": get_args(ProtocolSettings.model_fields["kind"].annotation),
        }
        for option, valid in choices.items():
            if (value := getattr(self, option)) not in (*valid, None):
                raise InputError(f"There is no --{option} '{value}'. {suggest(value, valid)}")
        protocol, settings = type(grid.chosen_protocol()), grid.protocol_settings()
        if self.protocol is not None:
            protocol = protocols()[self.protocol]
            settings = _applicable(settings, protocol) | {"kind": self.protocol}
        if self.folds is not None and "folds" not in protocol.model_fields:
            raise InputError(f"--folds does not apply: the protocol is a {protocol.kind}.")
        numbers = {} if self.data else grid.without_data.model_dump(exclude_none=True)
        if self.protocol is not None:
            numbers = _applicable(numbers, protocol)
        numbers |= {k: v for k in ("folds", "repeats") if (v := getattr(self, k)) is not None}
        changes = {k: v for k, v in self._given().items() if k in Grid.model_fields and k != "data"}
        changes["plugins"] = [*(str(base / path) for path in grid.plugins), *map(str, self.plugin)]
        if grid.test_data is not None:
            changes.setdefault("test_data", str(base / grid.test_data))
        try:
            changes["protocol"] = ProtocolSettings(**settings | numbers)
            return Grid.model_validate(dict(grid) | changes), base
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            raise InputError(f"--{first['loc'][0]} {first['input']}: {cause}.") from None

    def command(self) -> str:
        """The command line that asks for the same."""
        words = ["harness", "run"]
        for name, value in self._given().items():
            values = value if isinstance(value, list | tuple) else [value]
            for each in [",".join(values)] if name == "order" else values:
                words += [f"--{name.replace('_', '-')}", _written(each)]
        return shlex.join(words)

    @classmethod
    def of_command(cls, command: str) -> "Request":
        """The reverse of `command`. Numbers stay text, which the grid's model converts."""
        words, defaults = shlex.split(command)[2:], {f.name: f.default for f in fields(cls)}
        given: dict[str, Any] = {}
        for option, text in zip(words[::2], words[1::2], strict=True):
            name = option.removeprefix("--").replace("-", "_")
            if name == "order":
                given[name] = text.split(",")
            elif defaults[name] == ():
                given.setdefault(name, []).append(_as_given(text))
            else:
                given[name] = text
        return cls(**given)

    def _given(self) -> dict[str, Any]:
        """The options that are not at their default."""
        given = {}
        for option in fields(self):
            value = getattr(self, option.name)
            value = tuple(value) if isinstance(value, list) else value
            if value is not None and value != option.default:
                given[option.name] = value
        return given


def _applicable(settings: dict[str, Any], protocol: type[Protocol]) -> dict[str, Any]:
    """Those of a grid's settings that still apply when `--protocol` replaces its protocol."""
    return {key: value for key, value in settings.items() if key in protocol.model_fields}


def _as_given(text: str) -> Any:
    """A component that was a mapping in Python is one again."""
    with suppress(ValueError, SyntaxError):
        if text.startswith("{"):
            return ast.literal_eval(text)
    return text


def _written(value: object) -> str:
    if isinstance(value, Component):
        return label_of(value)
    return getattr(value, "name", "") if isinstance(value, type) else str(value)
