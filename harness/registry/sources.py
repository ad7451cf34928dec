"""Python source files: finding what they import, and importing them from a snapshot."""

import ast
import sys
import sysconfig
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, resolve_name, spec_from_file_location
from itertools import accumulate
from pathlib import Path
from types import CodeType, ModuleType


@dataclass(frozen=True)
class Source:
    module: str
    path: str
    text: bytes

    @property
    def is_package(self) -> bool:
        return Path(self.path).stem == "__init__"

    @property
    def installed(self) -> bool:
        return _installed(self.path)


def closure(roots: Iterable[str], own: set[str], skip: Container[str] = ()) -> list[Source]:
    """These modules and the helpers that they import, however deep, without running any.

    Libraries are left out: the standard one, and installed packages that are not in `own`.
    So are the modules in `skip`, with whatever only they import.
    """
    queue = list(roots)
    seen: dict[str, Source | None] = {}
    while queue:
        name = queue.pop()
        # `harness` itself only lists names; the kits arrive through a class's bases.
        if name in seen or name in ("harness", "__main__"):
            continue
        if any(parent in skip for parent in accumulate(name.split("."), "{}.{}".format)):
            continue
        seen[name] = source = _read(name, own)
        if source is not None:
            package = name if source.is_package else name.rpartition(".")[0]
            queue += [*_imports(source.text, package), *_bound_modules(name)]
        if "." in name:
            queue.append(name.rpartition(".")[0])
    return [source for _, source in sorted(seen.items()) if source is not None]


def _installed(path: str) -> bool:
    folders = {"site-packages", "dist-packages"}
    return bool(folders & set(Path(path).parts)) or path.startswith(sysconfig.get_path("stdlib"))


def _read(name: str, own: set[str]) -> Source | None:
    top, *inner = name.split(".")
    if top in sys.stdlib_module_names or top == "__main__":
        return None
    spec = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)
    if spec is None:
        return None
    folders = list(spec.submodule_search_locations or [])
    if top not in own and folders and _installed(folders[0]):
        return None
    for part in inner:
        spec = PathFinder.find_spec(part, folders) if folders else None
        if spec is None:
            return None
        folders = list(spec.submodule_search_locations or [])
    if not spec.origin or not spec.origin.endswith(".py"):
        return None
    return Source(name, spec.origin, Path(spec.origin).read_bytes())


@lru_cache(maxsize=1024)
def _imports(text: bytes, package: str) -> list[str]:
    """Every module that the text may import, inside functions too."""
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return []  # Importing it reports this, to the plugin that needs it.
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return names


def _bound_modules(name: str) -> list[str]:
    """Modules that were imported by a computed name."""
    values = vars(sys.modules[name]).values() if name in sys.modules else []
    modules = [value.__name__ for value in values if isinstance(value, ModuleType)]
    # A package also holds whichever of its submodules anyone happens to have imported.
    return [module for module in modules if not module.startswith(f"{name}.")]


class _Loader(SourceFileLoader):
    """Compiles the snapshot's text: cached bytecode can miss an edit made within a second."""

    def __init__(self, source: Source) -> None:
        super().__init__(source.module, source.path)
        self.text = source.text

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.text, self.path, "exec", dont_inherit=True)


class _Finder(MetaPathFinder):
    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        source = self.sources.get(name)
        return None if source is None else spec_of(source)


_FINDER = _Finder()


def spec_of(source: Source) -> ModuleSpec:
    spec = spec_from_file_location(source.module, source.path, loader=_Loader(source))
    assert spec is not None
    return spec


def serve(sources: Iterable[Source]) -> None:
    """From now on, importing these modules in this process runs exactly this text."""
    _FINDER.sources.update({source.module: source for source in sources})
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def stop_serving(module: str) -> None:
    _FINDER.sources.pop(module, None)
