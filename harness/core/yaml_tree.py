"""A YAML file as a tree of text, in which every value knows its line."""

import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import yaml

from harness.core.errors import InputError

MAX_BYTES = 100_000
MAX_VALUES = 20_000
"""With every alias expanded."""
MAX_DEPTH = 20

HINTS = {
    "'\\t'": "Indent with spaces, not tabs.",
    "escape": "Put a path with backslashes in single quotes.",
    "alias": "A value that starts with * needs quotes: '*'.",
    "mapping values": "Check the indentation, and quote a value that contains ': '.",
    "single document": "Remove the '---' line.",
}


@dataclass(frozen=True)
class Node:
    line: int
    """Of its key, where it has one."""
    value: "str | list[Node] | dict[str, Node] | None"


class LineError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


def quoted(text: str) -> str:
    """Text from the file for a message, unless it could hold a password."""
    return f"'{text}'" if re.fullmatch(r"[\w .,*+%-]{0,60}", text) else "(not shown)"


def read_tree(path: Path) -> Node:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be opened: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: past the limit of {MAX_BYTES // 1000} kB for a settings file")
    try:
        # Text pasted from a web page has no-break spaces, which YAML does not take for spaces.
        root = yaml.compose(data.replace("\xa0".encode(), b" "), yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        raise _syntax_fault(error) from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise LineError(line, "not UTF-8 text; save the file as UTF-8") from None
    except RecursionError:
        raise LineError(1, f"values are nested past the limit of {MAX_DEPTH} levels") from None
    return Node(1, None) if root is None else _expand(root, count(), 0)


def _syntax_fault(error: yaml.MarkedYAMLError) -> LineError:
    """Without PyYAML's excerpt of the line, and without the names of aliases and tags."""
    cause = ", ".join(filter(None, [error.context, error.problem]))
    cause = re.sub(r"(alias|anchor|handle) '.*?'", r"\1", cause)
    hint = next((hint for sign, hint in HINTS.items() if sign in cause), "")
    # An unclosed quote or a missing colon is noticed only further down.
    late = isinstance(error, yaml.scanner.ScannerError) or "flow" in cause
    mark = (error.context_mark if late else None) or error.problem_mark
    return LineError(mark.line + 1 if mark else 1, f"not valid YAML ({cause}). {hint}".strip())


def _expand(node: yaml.Node, counter: "count[int]", depth: int) -> Node:
    line = node.start_mark.line + 1
    if next(counter) > MAX_VALUES or depth > MAX_DEPTH:
        limits = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels"
        raise LineError(line, f"with its aliases expanded, the file is past the limit of {limits}")
    if isinstance(node, yaml.ScalarNode):
        return Node(line, None if node.tag.endswith(":null") else node.value.strip())
    if isinstance(node, yaml.SequenceNode):
        return Node(line, [_expand(item, counter, depth + 1) for item in node.value])
    merged: dict[str, Node] = {}
    own: dict[str, Node] = {}
    for key, item in node.value:
        at, value = key.start_mark.line + 1, _expand(item, counter, depth + 1)
        if not isinstance(key, yaml.ScalarNode):
            raise LineError(at, "a key must be a plain word")
        name = key.value.strip()
        if key.tag.endswith(":merge"):
            for base in value.value if isinstance(value.value, list) else [value]:
                if not isinstance(base.value, dict):
                    raise LineError(at, "<< takes a mapping, or a list of them")
                merged = base.value | merged
        elif name in own:
            raise LineError(at, f"the key {quoted(name)} is already set in line {own[name].line}")
        else:
            own[name] = Node(at, value.value)
    return Node(line, merged | own)
