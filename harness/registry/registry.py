"""The components that are installed or were given as files, and the plugins that would not load."""

import inspect
import re
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import pluggy

from harness.core.component import Component, Kind
from harness.core.dataset import Dataset
from harness.core.errors import InputError, suggest
from harness.core.method import Method
from harness.core.patcher import Patcher
from harness.registry import hooks
from harness.registry.plugin_file import forget_helpers, import_file

Axis = Literal["dataset", "patcher", "method"]
AXES: dict[Kind, Axis] = {
    "dataset": "dataset",
    "patcher": "patcher",
    "model": "method",
    "baseline": "method",
}
BASES: dict[Axis, type[Component]] = {"dataset": Dataset, "patcher": Patcher, "method": Method}
NAME = re.compile(r"[A-Za-z0-9][\w.-]*")


@dataclass(frozen=True)
class Registration:
    kind: Kind
    cls: type[Component]
    source: str


@dataclass(frozen=True)
class BrokenPlugin:
    """A plugin that failed to load. Its names and kinds are read from its text."""

    names: tuple[str, ...]
    kinds: tuple[Kind, ...]
    source: str
    error: str

    def __str__(self) -> str:
        return f"The plugin {self.source} failed to load: {self.error}"


class Registry:
    def __init__(self, files: Sequence[Path] = ()) -> None:
        self.entries: dict[tuple[Axis, str], Registration] = {}
        self.broken: list[BrokenPlugin] = []
        for path in files:
            if not path.is_file():
                raise InputError(f"The plugin file {path} does not exist.")
        for point in sorted(entry_points(group="harness"), key=lambda point: point.value):
            source = f"{point.value} ({point.dist.name})" if point.dist else point.value
            self._add(point.load, source, point.name, partial(_file_of, point))
        forget_helpers()
        for real, path in {path.resolve(): path for path in files}.items():
            self._add(partial(import_file, real), str(path), path.stem, partial(Path, real))

    def on(self, axis: Axis) -> list[Registration]:
        return [entry for (found, _), entry in self.entries.items() if found == axis]

    def broken_on(self, axis: Axis) -> list[BrokenPlugin]:
        return [b for b in self.broken if any(AXES[kind] == axis for kind in b.kinds or AXES)]

    def named(self, name: str, axis: Axis | None = None) -> list[Registration]:
        """The one of this name on an axis or, without an axis, those on any."""
        among = self.on(axis) if axis else list(self.entries.values())
        if found := [entry for entry in among if entry.cls.name.lower() == name.lower()]:
            return found
        for broken in self.broken:
            if name.lower() in broken.names:
                raise InputError(str(broken))
        known = suggest(name, [entry.cls.name for entry in among])
        causes = "".join(f"\n{b}" for b in (self.broken_on(axis) if axis else self.broken))
        raise InputError(f"There is no {axis or 'component'} named '{name}'. {known}{causes}")

    def _add(
        self, load: Callable[[], object], source: str, name: str, file: Callable[[], Path]
    ) -> None:
        try:
            entries = _call_hooks(load(), source)
        except (Exception, SystemExit) as error:
            self.broken.append(_broken(error, source, name, file))
            return
        for entry in entries:
            axis, name = AXES[entry.kind], entry.cls.name
            first = self.entries.setdefault((axis, name.lower()), entry)
            if first.cls is not entry.cls:
                raise InputError(
                    f"Two {axis}s are named '{name}': one in {first.source} and one in {source}. "
                    "Rename or remove one."
                )


def validate(cls: object, axis: Axis) -> None:
    """Raise unless this is a finished component class."""
    base = BASES[axis]
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise InputError(f"{cls!r} is not a subclass of harness.{base.__name__}")
    if "name" in cls.model_fields or not NAME.fullmatch(getattr(cls, "name", "")):
        raise InputError(f'{cls.__name__} needs a line such as name = "my-{axis}", unannotated')
    if inspect.isabstract(cls):
        missing = ", ".join(sorted(cls.__abstractmethods__))
        raise InputError(f"{cls.__name__} must define {missing}")


def _call_hooks(plugin: object, source: str) -> list[Registration]:
    # A manager each, so that one plugin's exception cannot hide the others' components.
    manager = pluggy.PluginManager("harness")
    manager.add_hookspecs(hooks)
    manager.register(plugin)
    manager.check_pending()
    if not manager.get_hookcallers(plugin):
        names = ", ".join(f"harness_{kind}s" for kind in AXES)
        raise InputError(f"it has no function marked @harness.hookimpl and named one of {names}")
    entries = []
    for kind, axis in AXES.items():
        for classes in getattr(manager.hook, f"harness_{kind}s")():
            for cls in classes:
                validate(cls, axis)
                entries.append(Registration(kind, cls, source))
    return entries


def _file_of(point: EntryPoint) -> Path:
    spec = find_spec(point.module)
    return Path(spec.origin if spec and spec.origin else "")


def _broken(error: BaseException, source: str, name: str, file: Callable[[], Path]) -> BrokenPlugin:
    text, where = "", ""
    with suppress(Exception):  # Finding the file may import the very package that is broken.
        text = file().read_text(encoding="utf-8")
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(file())]
        where = f" (line {frames[-1].lineno})"
    names = [*re.findall(r"""^\s+name = ["']([\w.-]+)["']""", text, re.MULTILINE), name]
    kinds = tuple(kind for kind in AXES if f"harness_{kind}s" in text)
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return BrokenPlugin(tuple(n.lower() for n in names), kinds, source, cause + where)
