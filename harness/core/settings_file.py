"""The one reader of the YAML files that users type.

Scalars stay text until the model says what they are, so that `007` and `no` are labels where a
label is due, and `1e-3` is a number where a number is.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError

from harness.core.errors import InputError, suggest
from harness.core.spelling import key_form
from harness.core.yaml_tree import LineError, Node, quoted, read_tree

Settings = TypeVar("Settings", bound=BaseModel)
KeyPath = tuple[str | int, ...]
Origins = dict[KeyPath, Node]
"""Where in the file each value handed to the model came from."""


def load_settings(path: Path, model: type[Settings]) -> Settings:
    """Read a YAML file into a model. A key without a value is unset."""
    origins: Origins = {}
    try:
        root = read_tree(path)
        if not isinstance(root.value, dict | None):
            raise LineError(
                root.line, "expected lines of `key: value`, with a space after the colon"
            )
        return model.model_validate(_shaped(root, model, (), origins) or {})
    except LineError as fault:
        faults = [fault]
    except ValidationError as error:
        faults = _faults(error, origins)
    # Raised here so that no traceback chains to an error that shows the value.
    raise InputError("\n".join(f"{path}, {fault}" for fault in faults[:20]))


def _options(annotation: Any) -> list[Any]:
    """The types that an annotation allows."""
    if get_origin(annotation) is Annotated:
        return _options(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [option for each in get_args(annotation) for option in _options(each)]
    return [annotation]


def _of_kind(options: list[Any], kind: type) -> list[Any]:
    classes = ((option, get_origin(option) or option) for option in options)
    return [o for o, c in classes if isinstance(c, type) and c is not str and issubclass(c, kind)]


def _shaped(node: Node, annotation: Any, place: KeyPath, origins: Origins) -> Any:
    """Plain data for pydantic, with keys and choices spelt as the model has them."""
    origins[place] = node
    options = [option for option in _options(annotation) if option is not NoneType]
    lists, value = _of_kind(options, Sequence), node.value
    if value is None:
        return None
    if isinstance(value, list) or len(lists) == len(options):
        inner = (*get_args(lists[0]), Any)[0] if lists else Any
        items = [n for n in value if n.value is not None] if isinstance(value, list) else [node]
        return [_shaped(item, inner, (*place, i), origins) for i, item in enumerate(items)]
    if isinstance(value, str):
        choices = [c for o in options if get_origin(o) is Literal for c in get_args(o)]
        return next((c for c in choices if key_form(str(c)) == key_form(value)), value)
    mappings, models = _of_kind(options, Mapping), _of_kind(options, BaseModel)
    if len(models) == 1 and not mappings:
        return _fields(value, models[0], place, origins)
    inner = (get_args(mappings[0]) or (Any,))[-1] if mappings else Any
    keeps_null = bool({Any, NoneType} & set(_options(inner)))
    return {
        key: _shaped(item, inner, (*place, key), origins)
        for key, item in value.items()
        if item.value is not None or keeps_null
    }


def _fields(
    given: dict[str, Node], model: type[BaseModel], place: KeyPath, origins: Origins
) -> dict[str, Any]:
    fields = {field.alias or name: field.annotation for name, field in model.model_fields.items()}
    names = {key_form(name): name for name in fields}
    lines: dict[str, int] = {}
    data = {}
    for key, node in given.items():
        name = names.get(key_form(key), key)
        if name not in fields and model.model_config.get("extra") != "allow":
            raise LineError(node.line, f"unknown key {quoted(key)}. {suggest(key, fields)}")
        if name in lines:
            raise LineError(
                node.line, f"the key {quoted(name)} is already set in line {lines[name]}"
            )
        lines[name] = node.line
        if node.value is not None:
            data[name] = _shaped(node, fields.get(name, Any), (*place, name), origins)
    return data


def _faults(error: ValidationError, origins: Origins) -> list[LineError]:
    """One fault a value, though pydantic gives one for each member of a union."""
    faults: dict[str, LineError] = {}
    for each in error.errors():
        place: KeyPath = ()
        for step in each["loc"]:
            if (*place, step) in origins:
                place = (*place, step)
        node = origins[place]
        if each["type"] == "missing":
            cause = f"the key '{each['loc'][-1]}' is missing"
        else:
            # A model's own validator may quote an address.
            cause = re.sub(r"\S*://.*@\S*|\S*(://|@)\S*", "(address not shown)", each["msg"])
            cause = cause.removeprefix("Value error, ")
            if each["type"] in ("model_type", "dict_type"):
                cause = "expected indented lines of `key: value`"
            keys = [step for step in place if isinstance(step, str)]
            given = f" is {quoted(node.value)}" if isinstance(node.value, str) else ""
            cause = f"{quoted(keys[-1])}{given}: {cause}" if keys else cause
        faults.setdefault(
            cause if each["type"] == "missing" else str(place), LineError(node.line, cause)
        )
    return list(faults.values())
