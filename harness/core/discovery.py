"""Finding what the files of a package define, so that a new file needs no registration."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any


def definitions(package: str) -> list[Any]:
    """The top-level values of every module in the package."""
    names = [module.name for module in iter_modules(import_module(package).__path__)]
    modules = [import_module(f"{package}.{name}") for name in names]
    return [value for module in modules for value in vars(module).values()]
