"""Components as they are written: `name:key=value`, a mapping with sweeps, `*`, or an object."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from harness.core.component import Component, parameters_of
from harness.core.errors import InputError, suggest
from harness.core.method import Method
from harness.evaluation.tuning import Tuned
from harness.planning.grid.tune import HOW, as_written, tuned_method, tuned_values
from harness.registry.registry import Axis, Registry, validate

MAX_CONFIGURATIONS = 2000
Spec = str | Path | Mapping[str, Any] | Component | type[Component]


@dataclass(frozen=True)
class ComponentSpec:
    """A component class with the parameters that were asked for. A dataset may add defaults."""

    cls: type[Component]
    params: Mapping[str, Any] = field(default_factory=dict)
    named: bool = True
    """False when `*` or an optional block chose it, so that it may be skipped."""
    display_name: str | None = None

    def build(self, defaults: Mapping[str, Any] | None = None) -> Any:
        space = {k: each for k, v in self.params.items() if (each := tuned_values(v)) is not None}
        if space:
            tuned = tuned_method(
                self.cls.name,
                space,
                lambda values: replace(self, params={**self.params, **values}).build(defaults),
            )
            tuned._written = tuple(self.params)
            return tuned
        fields = parameters_of(self.cls)
        if unknown := self.params.keys() - fields.keys():
            key = min(unknown)
            raise InputError(f"{self.cls.name} has no parameter '{key}'. {suggest(key, fields)}")
        suited = {key: value for key, value in (defaults or {}).items() if key in fields}
        try:
            component = self.cls(**suited | dict(self.params))
        except ValidationError as error:
            causes = "; ".join(map(_cause, error.errors()))
            raise InputError(f"{self.cls.name}: {causes}.") from None
        component._written = tuple(self.params)
        return component


def label_of(component: Component) -> str:
    """How to write it on the command line."""
    values = component.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    values = {key: values[key] for key in component._written if key in values} | values
    texts = (f"{key}={as_written(value)}" for key, value in values.items())
    return f"{component.name}:{','.join(texts)}".removesuffix(":")


def tune(method: Method | type[Method], /, **values: Iterable[Any]) -> Method:
    """The method, with each of these parameters chosen among its values inside every fold."""
    spec = _spec_of_object(method, "method")
    listed = {key: [each] if isinstance(each, str) else list(each) for key, each in values.items()}
    marked = {key: {"tune": each} for key, each in listed.items()}
    return replace(spec, params={**spec.params, **marked}).build()


def component_specs(
    spec: Spec, axis: Axis, registry: Registry, base: Path = Path()
) -> Iterator[ComponentSpec]:
    """Everything that one entry stands for. Files among its parameters are relative to `base`."""
    if not isinstance(spec, str | Mapping):
        yield _spec_of_object(spec, axis)
        return
    name, sweeps = _parse(spec)
    if math.prod(map(len, sweeps.values())) > MAX_CONFIGURATIONS:
        raise InputError(
            f"The sweep of {name} is past the limit of {MAX_CONFIGURATIONS:,} configurations."
        )
    classes = [e.cls for e in (registry.on(axis) if name == "*" else registry.named(name, axis))]
    for values in product(*sweeps.values()):
        params = dict(zip(sweeps, values, strict=True))
        if name != "*":
            yield ComponentSpec(classes[0], _resolved(classes[0], params, base))
            continue
        if unknown := params.keys() - {key for cls in classes for key in parameters_of(cls)}:
            raise InputError(f"No {axis} has the parameter '{min(unknown)}'.")
        for cls in classes:
            shared = _resolved(
                cls, {k: v for k, v in params.items() if k in parameters_of(cls)}, base
            )
            yield from (
                ComponentSpec(cls, {**variant, **shared}, named=False) for variant in cls.variants
            )


def name_of(spec: Spec) -> str:
    if isinstance(spec, Mapping):
        spec = str(next((value for key, value in spec.items() if _key(key) == "name"), ""))
    return spec.partition(":")[0].strip() if isinstance(spec, str) else ""


def _spec_of_object(spec: Any, axis: Axis) -> ComponentSpec:
    """Of a component or its class."""
    if isinstance(spec, Tuned):
        marked = {key: {"tune": each} for key, each in spec.search_space.values.items()}
        return ComponentSpec(spec.untuned, _given(spec) | marked)
    cls = type(spec) if isinstance(spec, Component) else spec
    validate(cls, axis)
    return ComponentSpec(cls, _given(spec) if isinstance(spec, Component) else {})


def _given(component: Component) -> dict[str, Any]:
    fields = type(component).model_fields
    return {fields[k].alias or k: v for k, v in component if k in component.model_fields_set}


def _key(text: str) -> str:
    return re.sub(r"[-\s]", "_", text.strip().lower())


def _parse(spec: str | Mapping[str, Any]) -> tuple[str, dict[str, list[Any]]]:
    pairs = [("name", spec)] if isinstance(spec, str) else [(_key(k), v) for k, v in spec.items()]
    text = dict(pairs).get("name")
    if not isinstance(text, str):
        raise InputError(f"The entry {spec} needs a name, as in {{name: tiles, size: [64, 128]}}.")
    name, _, written = text.partition(":")
    pairs = [(key, value) for key, value in pairs if key != "name"]
    # A comma between brackets, as in tune(1,2), belongs to the value.
    for item in filter(str.strip, re.split(r",(?![^(=]*\))", written)):
        key, equals, value = item.partition("=")
        if not equals:
            raise InputError(f"In '{text}', write '{item.strip()}' as key=value.")
        pairs.append((_key(key), value.strip()))
    sweeps: dict[str, list[Any]] = {}
    for key, given in pairs:
        if key in sweeps or given == []:
            raise InputError(f"In '{text}', give '{key}' exactly once, with a value.")
        if key == "tune" and isinstance(given, Mapping) and tuned_values(given) is None:
            raise InputError(f"In '{text}', mark each parameter that is to be tuned. {HOW}")
        sweeps[key] = given if isinstance(given, list) else [given]
    return name.strip(), sweeps


def _resolved(cls: type[Component], params: dict[str, Any], base: Path) -> dict[str, Any]:
    """With keys spelt as the class spells them, and its files found from `base`."""
    spelt = {_key(key): key for key in parameters_of(cls)}
    params = {spelt.get(key, key): value for key, value in params.items()}
    files = [key for key, about in parameters_of(cls).items() if _takes_path(about.annotation)]
    paths = {key: base / params[key] for key in files if isinstance(params.get(key), str)}
    for key, path in paths.items():
        # A parameter that also takes a name is a path only where one exists.
        takes_name = str in get_args(parameters_of(cls)[key].annotation)
        if tuned_values(params[key]) is None and (not takes_name or path.exists()):
            params[key] = path
    return params


def _takes_path(annotation: Any) -> bool:
    return annotation is Path or any(map(_takes_path, get_args(annotation)))


def _cause(error: Any) -> str:
    message = error["msg"].removeprefix("Value error, ").rstrip(".")
    if error["type"] == "missing":
        return f"'{error['loc'][0]}' must be given"
    return f"{error['loc'][0]}={error['input']}: {message}" if error["loc"] else message
