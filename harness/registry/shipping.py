"""A component as plain data, which any worker on any machine can turn back into the same code."""

import pickle
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import cloudpickle

from harness.core.component import Component
from harness.core.digest import short
from harness.core.errors import InputError
from harness.core.files import atomic
from harness.registry.fingerprint import fingerprint, importable
from harness.registry.sources import Source, serve

C = TypeVar("C", bound=Component)


@dataclass(frozen=True)
class Code:
    """A component's class."""

    digest: str
    pickled: bytes
    sources: tuple[Source, ...]
    """The files that travel: the plugin's own and its helpers, unless they are installed."""

    @classmethod
    def of(cls, component: type[Component]) -> "Code":
        try:
            digest, sources = fingerprint(component)
            pickled = cloudpickle.dumps(component)
        except (pickle.PicklingError, TypeError, ValueError) as error:
            raise InputError(
                f"{component.name} uses a value that cannot be sent to a worker ({error}). "
                "Create that value inside the method that needs it."
            ) from error
        loose = [s for s in sources if not s.installed and not s.module.startswith("harness.")]
        return cls(digest, pickled, tuple(loose))


@dataclass(frozen=True)
class Shipped(Generic[C]):
    code: Code
    params: dict[str, Any]
    inputs: str
    """Covers the code, the content of any file among the parameters, and `external`."""
    key: str
    """Covers the parameters as well."""
    external: str = ""
    """The component's `external_digest`."""

    @classmethod
    def of(cls, component: C, code: Code | None = None) -> "Shipped[C]":
        code = code or Code.of(type(component))
        params = {k: v.absolute() if isinstance(v, Path) else v for k, v in component}
        external = component.external_digest()
        inputs = short(code.digest, _contents(component.model_dump()), external)
        key = short(inputs, without_folders(component.model_dump(mode="json"), params))
        return cls(code, params, inputs, key, external)

    def load(self) -> C:
        component = _load(self.code).model_construct(**self.params)
        if component.external_digest() != self.external:
            raise RuntimeError(
                f"this worker has other weights or outside files for {component.name} than the run "
                "began with; give every machine the same, and run again"
            )
        return component


def without_folders(dumped: dict[str, Any], params: dict[str, Any]) -> dict[str, Any]:
    """Parameters for a key, which must not change with the folder that a file lies in."""
    return dumped | {key: value.name for key, value in params.items() if isinstance(value, Path)}


def _contents(value: Any) -> list[bytes]:
    if isinstance(value, Path):
        files = sorted(value.rglob("*")) if value.is_dir() else [value]
        return [file.read_bytes() for file in files if file.is_file()]
    members = value.values() if isinstance(value, dict) else value
    if isinstance(value, dict | list | tuple):
        return [content for member in members for content in _contents(member)]
    return []


@cache
def _load(code: Code) -> Any:
    """The class as it was when the run began, whatever has been edited since."""
    if all(Path(s.path).is_file() and Path(s.path).read_bytes() == s.text for s in code.sources):
        serve(code.sources)
    else:
        serve(_unpacked(code.sources))
    cls = pickle.loads(code.pickled)
    # A tuned method's class is made at run time, from the plugin's own.
    if importable(getattr(cls, "untuned", cls)) and fingerprint(cls)[0] != code.digest:
        raise RuntimeError(
            f"this worker has other code for {cls.name} than the run began with; install the "
            "same versions of forensic-harness and its plugins everywhere, and run again"
        )
    return cls


def file_of(source: Source) -> Path:
    """Where a module goes, relative to a folder on the import path."""
    path = Path(*source.module.split("."))
    return path / "__init__.py" if source.is_package else path.with_suffix(".py")


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="harness-plugins-")


def _unpacked(sources: tuple[Source, ...]) -> list[Source]:
    """Write the files out again, since tracebacks and numba's cache need real ones."""
    folders = {s.module.rsplit(".", n)[0] for s in sources for n in range(s.module.count(".") + 1)}
    bare = [Source(name, "__init__.py", b"") for name in folders - {s.module for s in sources}]
    copies = []
    for source in [*bare, *sources]:
        path = _scratch().name / file_of(source)
        with atomic(path, durable=False) as stream:
            stream.write(source.text)
        copies.append(replace(source, path=str(path)))
    return copies
