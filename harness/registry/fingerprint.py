"""A digest of the code behind a component, so that an edit reruns its folds and no others."""

import ast
import dis
import hashlib
import io
import pickle
import sys
from collections.abc import Iterable
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

from harness.core.digest import short
from harness.registry.sources import Source, closure

NO_EFFECT_ON_SCORES = frozenset(
    {
        # File readers: a key covers the pixels that they produce.
        "harness.data.pixels",
        "harness.core.errors",
        "harness.core.machine",
        "harness.core.records",
        "harness.core.text",
        "harness.registry",
        "harness.store",
        "harness.workers",
    }
)
"""The modules and packages that no key covers. All else that a computation imports is covered."""


def fingerprint(cls: type) -> tuple[str, list[Source]]:
    """The digest, and the files that went into it."""
    walker = _Walker()
    walker.dump([base for base in cls.__mro__ if base.__module__.partition(".")[0] != "pydantic"])
    homes = {base.__module__.partition(".")[0] for base in cls.__mro__} - {"pydantic"}
    sources = closure(walker.modules, own=homes, skip=NO_EFFECT_ON_SCORES)
    body = hashlib.sha256(walker.stream.getvalue()).hexdigest()
    return short(body, code_digest(sources)), sources


def code_digest(sources: Iterable[Source]) -> str:
    """Unchanged by edits to comments, layout, docstrings and error messages."""
    return short([_code_of(source.text) for source in sources])


@lru_cache(maxsize=1024)
def _code_of(text: bytes) -> str | bytes:
    try:
        return ast.unparse(_WithoutProse().visit(ast.parse(text)))
    except SyntaxError:
        return text  # Importing it reports this, to the plugin that needs it.


class _WithoutProse(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return _WithoutText().visit(node)

    def visit_Assert(self, node: ast.Assert) -> ast.Assert:
        return ast.Assert(node.test, None)


class _WithoutText(ast.NodeTransformer):
    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.Constant:
        return ast.Constant("")

    def visit_Constant(self, node: ast.Constant) -> ast.Constant:
        return ast.Constant("") if isinstance(node.value, str) else node


def importable(value: type | FunctionType) -> bool:
    """False for what a notebook, a script or a function body defines."""
    found: Any = sys.modules.get(value.__module__)
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return value.__module__ != "__main__" and found is value


class _Walker(pickle.Pickler):
    """Pickles importable code by name, and a notebook's by its bytecode and the values it uses."""

    def __init__(self) -> None:
        self.stream = io.BytesIO()
        super().__init__(self.stream, protocol=4)
        self.fast = True  # Without the memo, equal values give equal bytes.
        self.modules: set[str] = set()
        self.seen: dict[int, int] = {}

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return value.__name__
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if isinstance(value, CodeType):
            steps = list(dis.get_instructions(value))
            self.modules.update(s.argval for s in steps if s.opname == "IMPORT_NAME" and s.argval)
            # Instructions with their values, since the table of constants holds the docstring.
            instructions = [(step.opname, step.argval) for step in steps]
            return [instructions, value.co_varnames, value.co_exceptiontable]
        if isinstance(value, property):
            return [value.fget]
        if not isinstance(value, type | FunctionType):
            # Decorated functions: numba's, `functools.cache`, static and class methods.
            wrapped = callable(value) or isinstance(value, classmethod)
            return [value.__wrapped__] if wrapped and hasattr(value, "__wrapped__") else None
        if importable(value) or value.__module__ == "builtins":
            self.modules.add(value.__module__)
            return value.__qualname__
        if id(value) in self.seen:
            return self.seen[id(value)]
        self.seen[id(value)] = len(self.seen)
        return _class_body(value) if isinstance(value, type) else _function_body(value)


def _class_body(cls: type) -> list[Any]:
    bookkeeping = ("__", "_abc_", "model_config")
    members = [
        (name, member)
        for name, member in sorted(vars(cls).items())
        if isinstance(member, FunctionType) or not name.startswith(bookkeeping)
    ]
    private = getattr(cls, "__private_attributes__", {})
    defaults = {name: (each.default, each.default_factory) for name, each in private.items()}
    return [cls.__qualname__, cls.__bases__, members, defaults]


def _function_body(function: FunctionType) -> list[Any]:
    if function.__module__ not in ("__main__", None) and function.__module__ in sys.modules:
        scope: Any = sys.modules[function.__module__]
    else:
        names = sorted(_names(function.__code__) & function.__globals__.keys())
        scope = [(name, function.__globals__[name]) for name in names]
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, cells, scope]


def _names(code: CodeType) -> set[str]:
    nested = (_names(const) for const in code.co_consts if isinstance(const, CodeType))
    return set(code.co_names).union(*nested)
