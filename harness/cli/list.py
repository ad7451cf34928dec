"""`harness list`."""

import inspect
from typing import TYPE_CHECKING, Annotated, Any

import typer

from harness.cli import options as o
from harness.cli.output import Format, emit, out

if TYPE_CHECKING:
    from harness.registry.registry import Registration


def list_components(
    name: Annotated[str | None, typer.Argument(help="Show this one's parameters.")] = None,
    plugin: o.Plugins = None,
    format: o.Formats = Format.table,
) -> None:
    """Show the datasets, patchers and methods, or one's parameters."""
    from harness.registry.registry import AXES, Registry

    registry = Registry(plugin or ())
    if name is None:
        kinds = list(AXES)
        entries = sorted(registry.entries.values(), key=lambda e: (kinds.index(e.kind), e.cls.name))
        rows = [_row(e.kind, e.cls.name, _doc(e).partition("\n")[0], e.source) for e in entries]
        for broken in registry.broken:
            kind = broken.kinds[0] if broken.kinds else "unknown"
            summary = f"BROKEN ({broken.source}): {broken.error}"
            rows.append(_row(kind, broken.names[0], summary, broken.source, broken.error))
        brief = [{key: row[key] for key in ("kind", "name", "summary")} for row in rows]
        emit(brief if format == Format.table else rows, format)
        return
    matches = registry.named(name)
    if format != Format.table:
        about = [({"kind": e.kind, "name": e.cls.name, "doc": _doc(e)}, e) for e in matches]
        emit([head | row for head, e in about for row in _parameters(e) or [{}]], format)
        return
    for entry in matches:
        _describe(entry)


def _row(
    kind: str, name: str, summary: str, source: str, error: str | None = None
) -> dict[str, Any]:
    return {"kind": kind, "name": name, "summary": summary, "source": source, "error": error}


def _doc(entry: "Registration") -> str:
    return inspect.cleandoc(entry.cls.__doc__ or "")


def _parameters(entry: "Registration") -> list[dict[str, Any]]:
    rows = []
    for key, about in entry.cls.model_fields.items():
        default = (
            "(required)" if about.is_required() else about.get_default(call_default_factory=True)
        )
        # A subclass that only changes a default keeps the kit's description.
        inherited = (getattr(base, "model_fields", {}).get(key) for base in entry.cls.__mro__)
        meaning = next(
            (field.description for field in inherited if field and field.description), ""
        )
        shown = str(default).lower() if isinstance(default, bool | None) else str(default)
        name = about.alias or key
        rows.append({"parameter": name, "default": shown, "meaning": " ".join(meaning.split())})
    return rows


def _describe(entry: "Registration") -> None:
    out.print(f"{entry.cls.name}: a {entry.kind} from {entry.source}", style="bold")
    out.print(f"\n{_doc(entry)}\n")
    emit(_parameters(entry), Format.table)
    variants = [",".join(f"{k}={v}" for k, v in each.items()) for each in entry.cls.variants]
    if any(variants):
        out.print(f"\nIn a grid, * runs: {'; '.join(each or 'the defaults' for each in variants)}")
