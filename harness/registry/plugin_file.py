"""Importing the file given to `--plugin`, with the helper modules beside it."""

import re
import sys
from importlib import invalidate_caches
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

from harness.core.digest import short
from harness.registry.sources import Source, closure, spec_of, stop_serving

PREFIX = "harness_file_"
_helpers: set[str] = set()
"""Modules that plugin files brought into this process."""


def forget_helpers() -> None:
    """Make the next import read them again, so that a notebook sees its edits."""
    while _helpers:
        helper = _helpers.pop()
        sys.modules.pop(helper, None)
        stop_serving(helper)
    invalidate_caches()


def import_file(path: Path) -> ModuleType:
    path = path.resolve()
    text = path.read_bytes()
    # Named by content: it cannot shadow a library, and has the same name on every machine.
    name = PREFIX + re.sub(r"\W", "_", path.stem) + "_" + short(text)[:8]
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    spec = spec_of(Source(name, str(path), text))
    before = set(sys.modules)
    module = sys.modules[name] = module_from_spec(spec)
    writes, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        assert spec.loader is not None
        spec.loader.exec_module(module)
    finally:
        sys.dont_write_bytecode = writes
    for helper in closure([name], own={name}):
        beside = path.with_name(f"{helper.module}.py")
        if beside.is_file() and not beside.samefile(helper.path):
            raise ImportError(f"its helper {beside} is hidden by {helper.path}; rename one of them")
        if helper.module not in before and Path(helper.path).is_relative_to(path.parent):
            _helpers.add(helper.module)
    _helpers.difference_update([m for m in _helpers if m.startswith(("harness.", "harness_plug"))])
    return module
