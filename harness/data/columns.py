"""Which of a manifest's columns hold the paths and the labels."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from harness.core.errors import InputError
from harness.core.spelling import key_form, tidy

KNOWN = ("path", "label", "group", "time")
_PATH = re.compile(
    r"(rel|relative|abs|absolute|full)?(image|img|photo|picture|scan)?"
    r"(file|f(?=name|path))?(path|name|id)?s?"
)
_LABEL = re.compile(
    r"(true|source)?(label|class|category|target|source|period|make|brand|model"
    r"|(device|camera|scanner|printer|phone|smartphone|sensor)(make|brand|model|serial)?)"
    r"(id|name|label|no|nr|number|index|idx)?s?"
)


def column_names(where: str, header: Sequence[str]) -> list[str]:
    """The known columns get their usual names."""
    columns = [_form(cell) if _form(cell) in KNOWN else tidy(cell) for cell in header]
    forms = [key_form(column) for column in columns]
    for column in columns:
        if column and forms.count(key_form(column)) > 1:
            raise InputError(f"{where}: the column '{column}' occurs twice; rename or remove one")
    # A misspelt `group` would otherwise be kept as a further column, and its groups leak.
    for name in "group", "time":
        _refuse_misspelling(where, name, columns)
    if not path_columns(columns):
        _refuse_misspelling(where, "path", columns)
        raise InputError(
            f"{where}: there is no column 'path' or 'filename' among {', '.join(columns)[:200]}. "
            "A manifest starts with a row that names path and label, and maybe group and time."
        )
    return columns


def header_likeness(cells: Sequence[str]) -> tuple[int, int, bool]:
    """The larger, the more a row looks like a manifest's header."""
    roles = 2 * bool(path_columns(cells)) + bool(_matching(_LABEL, cells))
    return roles, len({"path", "label"} & set(map(_form, cells))), len(cells) > 1


def path_columns(columns: Sequence[str]) -> list[str]:
    """Those that may hold the paths. Their values decide between several."""
    return ["path"] if "path" in columns else _matching(_PATH, columns)


def label_column(where: str, columns: Sequence[str]) -> str:
    if "label" in columns:
        return "label"
    candidates = _matching(_LABEL, columns)
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise InputError(
            f"{where}: there is no column 'label', and the classes could be in {_or(candidates)}. "
            f"Choose one with --label-by, as in --label-by '{candidates[0]}'."
        )
    _refuse_misspelling(where, "label", columns)
    others = [column for column in columns if column and column not in path_columns(columns)]
    choice = f"a column ({_or(others)}) or " if others else ""
    raise InputError(
        f"{where}: there is no column 'label'. Add one, or give --label-by with {choice}a regular "
        "expression. If the first folder of each path is its class: --label-by '^([^/]+)/'"
    )


def column_named(text: str, columns: Iterable[str]) -> str | None:
    return next((column for column in columns if key_form(column) == key_form(text)), None)


def _form(cell: str) -> str:
    return key_form(cell).lstrip("#")


def _matching(pattern: re.Pattern[str], columns: Sequence[str]) -> list[str]:
    return [column for column in columns if _form(column) and pattern.fullmatch(_form(column))]


def _or(columns: Sequence[str]) -> str:
    return " or ".join(f"'{column}'" for column in columns[:20])


def _refuse_misspelling(where: str, name: str, columns: Sequence[str]) -> None:
    if name in columns:
        return
    others = {key_form(column): column for column in columns if column and column not in KNOWN}
    near = get_close_matches(name, others, n=1, cutoff=0.8)
    near += [form for form in others if sorted(form) == sorted(name) and form[0] == name[0]]
    if near:
        raise InputError(
            f"{where}: did you mean '{name}' by the column '{others[near[0]]}'? "
            f"Rename it to '{name}', or to something unlike it."
        )
