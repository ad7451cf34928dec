"""What all four kinds of component share."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

Kind = Literal["dataset", "patcher", "model", "baseline"]


class Component(BaseModel):
    """A named, immutable set of parameters with behaviour.

    Annotated class attributes are the parameters: they are validated, set as `name:key=value`,
    shown by `harness list` with the docstring under each, and part of a stored result's key.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False
    )

    kind: ClassVar[Kind]
    name: ClassVar[str]
    variants: ClassVar[Sequence[Mapping[str, Any]]] = ({},)
    """The parameter sets that `*` in a grid expands to."""

    _written: tuple[str, ...] = ()
    """The parameters in the order in which the user wrote them, which labels keep."""
