"""Keeps numba's cached machine code apart for each version of the files that a function imports.

Numba checks only the function's own file, though it compiles in the functions and constants of
other files. `harness/__init__.py` hands it these locators, which name its cache files.
"""

from typing import Any

from numba.core import caching

from harness.core.digest import short
from harness.registry.sources import closure


class _NamedByImports:
    def __init__(self, function: Any, file: str) -> None:
        super().__init__(function, file)  # type: ignore[call-arg]
        module = function.__module__ or "__main__"
        sources = closure([module], own={module.partition(".")[0]})
        digest = short([source.text for source in sources])
        self._suffix = f"{function.__code__.co_firstlineno}-{digest}"

    def get_disambiguator(self) -> str:
        return self._suffix


class UserProvided(_NamedByImports, caching.UserProvidedCacheLocator):
    """In `NUMBA_CACHE_DIR`."""


class InTree(_NamedByImports, caching.InTreeCacheLocator):
    """In `__pycache__`."""


class UserWide(_NamedByImports, caching.UserWideCacheLocator):
    """In the user's cache folder, where the code's own folder is read-only."""
