"""What a grid file may say."""

from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    create_model,
    field_validator,
)

from harness.core.channel import Channel, respelt
from harness.core.errors import InputError, suggest
from harness.core.settings_file import load_settings
from harness.core.spelling import key_form
from harness.planning.grid.budget import budget_seconds
from harness.protocols import Protocol, protocols

BUILTIN = Path(__file__).with_name("builtin")


def listed(value: Any) -> Any:
    """For what may be given as one value or as several."""
    return value if isinstance(value, list | tuple) else [value]


def _one_or_more(item: dict[str, Any]) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [item, {"type": "array", "items": item}]})


_SPEC = {
    "description": "name, name:key=value,key=value, or a mapping in which a list is a sweep",
    "anyOf": [{"type": "string"}, {"type": "object", "required": ["name"]}],
}
Specs = Annotated[list[str | dict[str, Any]], BeforeValidator(listed), _one_or_more(_SPEC)]
Names = Annotated[list[str], BeforeValidator(listed), _one_or_more({"type": ["string", "number"]})]


def _degradations(value: Any) -> list[Any]:
    """A mapping, `{name: jpeg, quality: [95, 75]}`, is written as on the command line."""
    texts = []
    for entry in listed(value):
        if isinstance(entry, dict):
            levels = {key_form(str(key)): listed(given) for key, given in entry.items()}
            name = "".join(map(str, levels.pop("name", [])))
            entry = f"{name}:" + ",".join(f"{k}={v}" for k, each in levels.items() for v in each)
        texts.append(entry)
    return texts


Degradations = Annotated[list[str], BeforeValidator(_degradations), _one_or_more(_SPEC)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class Block(_Strict):
    """The cross product of datasets, patchers and methods."""

    data: Specs = []
    """In place of the grid's datasets."""
    patchers: Specs = []
    """Without any, the dataset's default: `whole` for ready-cut crops, otherwise `tiles`, and
    also `crop-five` for a method that reads slots jointly."""
    crop_patchers: Specs = []
    """In place of `patchers` on ready-cut crops."""
    methods: Specs = Field(min_length=1)
    exclude: Names = []
    """Names to leave out: registered datasets, and patchers or methods that `*` would match."""
    optional: bool = False
    """Skip, rather than refuse, what this block names but the data does not allow."""


def _protocol_settings() -> Any:
    """One model with the settings of every protocol, and `kind` to choose among them."""
    offered = {kind: cls for kind, cls in protocols().items() if cls.selectable}
    fields: dict[str, Any] = {"kind": (Literal[tuple(offered)], "k-fold")}
    for cls in offered.values():
        fields |= {name: (field.annotation, field) for name, field in cls.model_fields.items()}
    return create_model("Protocol", __base__=_Strict, **fields)


ProtocolSettings = _protocol_settings()


class SmallerProtocol(_Strict):
    """Smaller numbers for the protocol."""

    repeats: int | None = Field(None, ge=1)
    train: int | None = Field(None, ge=1)
    test: int | None = Field(None, ge=1)


class Grid(_Strict):
    """What to compare, and under which protocol."""

    blocks: list[Block] = Field(min_length=1)
    data: Specs = ["*"]
    """Folders, manifests or registered datasets. Paths are relative to the grid file."""
    protocol: ProtocolSettings = ProtocolSettings()  # type: ignore[valid-type]
    without_data: SmallerProtocol = SmallerProtocol()
    """Changes to the protocol when `--data` is not given, to suit the grid's own small data."""
    seed: int = Field(0, ge=0)
    label_by: str | None = None
    """A manifest column, or a regular expression on file names, that gives the classes."""
    group_by: str | None = None
    """A manifest column, a regular expression on file names, or `image`."""
    order: Names = []
    """The classes from earliest to latest, where the data has no `time`."""
    channel: Channel = "grey"
    plugins: Names = []
    """Plugin files, relative to the grid file."""
    budget: str | None = None
    """End after this time, such as `30m`, and spend it on the configurations that could win."""
    test_data: str | None = None
    """A folder or manifest to test on, relative to the grid file. `data` is then for training."""
    across: str | None = None
    """A manifest column or a regular expression on paths: train on each value, test on each."""
    degrade: Degradations = []
    """Also score the fitted folds on degraded test images, such as `jpeg:quality=95,75`."""
    curve: Names = []
    """Learning curves: `groups`, `patches` or `test-patches`; with levels, `groups=2,4,8`."""

    @field_validator("protocol", mode="before", json_schema_input_type=ProtocolSettings | str)
    @classmethod
    def _kind_alone(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        kinds = get_args(ProtocolSettings.model_fields["kind"].annotation)
        for kind in kinds:
            if key_form(kind) == key_form(given):
                return {"kind": kind}
        raise ValueError(f"there is no such protocol. {suggest(given, kinds)}")

    @field_validator("channel", mode="before")
    @classmethod
    def _in_either_spelling(cls, name: Any) -> Any:
        return respelt(name) if isinstance(name, str) else name

    @field_validator("budget")
    @classmethod
    def _is_a_time(cls, text: str | None) -> str | None:
        if text is not None:
            budget_seconds(text)
        return text

    def protocol_settings(self) -> dict[str, Any]:
        """Those that were given. The defaults are the chosen protocol's own."""
        return BaseModel.model_dump(self.protocol, exclude_unset=True)

    def chosen_protocol(self) -> Protocol:
        settings = self.protocol_settings()
        cls = protocols()[settings.pop("kind", "k-fold")]
        for key in settings.keys() - cls.model_fields.keys():
            kinds = [k for k, o in protocols().items() if o.selectable and key in o.model_fields]
            raise InputError(
                f"The protocol {cls.kind} has no setting '{key}'. Remove it from the grid, or "
                f"write `kind: {kinds[0]}` in its protocol."
            )
        return cls(**settings)


def load_grid(name: str) -> tuple[Grid, Path]:
    """A built-in grid or a file, and the folder that its paths are relative to."""
    builtin = {path.stem: path for path in BUILTIN.glob("*.yaml")}
    path = builtin.get(name.lower(), Path(name))
    if not path.is_file():
        raise InputError(f"There is no grid or grid file '{name}'. {suggest(name, builtin)}")
    return load_settings(path, Grid), Path() if name.lower() in builtin else path.parent
