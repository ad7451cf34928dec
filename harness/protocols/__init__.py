"""Ways to divide images into training and test sides. To add one, put its class in a file here."""

from functools import cache
from inspect import isabstract

from harness.core.discovery import definitions
from harness.protocols.base import Protocol


@cache
def protocols() -> dict[str, type[Protocol]]:
    """Every protocol, by its `kind`."""
    classes = [value for value in definitions(__name__) if isinstance(value, type)]
    return {cls.kind: cls for cls in classes if issubclass(cls, Protocol) and not isabstract(cls)}
