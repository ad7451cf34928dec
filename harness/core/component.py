"""What all four kinds of component share."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict
from pydantic.fields import FieldInfo

Kind = Literal["dataset", "patcher", "model", "baseline"]


class Component(BaseModel):
    """A named, immutable set of parameters with behaviour.

    Annotated class attributes are the parameters: they are validated, set as `name:key=value`,
    shown by `harness list` with the docstring under each, and part of a stored result's key.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        serialize_by_alias=True,
    )

    kind: ClassVar[Kind]
    name: ClassVar[str]
    variants: ClassVar[Sequence[Mapping[str, Any]]] = ({},)
    """The parameter sets that `*` in a grid expands to."""

    _written: tuple[str, ...] = ()
    """The parameters in the order in which the user wrote them, which labels keep."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        """A plugin's own parameter keeps its name, and a kit's gives up an alias that is taken."""
        super().__pydantic_init_subclass__(**kwargs)
        for name, about in cls.model_fields.items():
            if about.alias != name and about.alias in cls.model_fields:
                about.alias = about.validation_alias = about.serialization_alias = name
                cls.model_rebuild(force=True)

    def external_digest(self) -> str:
        """Of what it reads that is neither code nor a file among its parameters: weights on a hub.

        It goes into a result's key, and every worker must find the same.
        """
        return ""


def parameters_of(cls: type[Component]) -> dict[str, FieldInfo]:
    """Its fields, by the names that users write."""
    return {about.alias or name: about for name, about in cls.model_fields.items()}
