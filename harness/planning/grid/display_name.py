"""A method's name in tables and figures: `as` among its parameters.

`as` is a keyword of Python, so no plugin can have a parameter of that name.
"""

import re
from collections.abc import Mapping

from harness.core.errors import InputError
from harness.planning.grid.spec import Spec

MOST_LETTERS = 100
WRITTEN = re.compile(
    r"(?<=[:,])\s*as\s*=((?:\([^()]*\)|.)*?)(?=,\s*[\w-]+\s*=|$)", re.IGNORECASE | re.DOTALL
)
"""It ends at the next `,key=` outside brackets, so it may hold commas."""


def split_display_name(spec: Spec) -> tuple[Spec, str | None]:
    """The entry without its display name, and that name. An empty one takes an earlier away."""
    names: list[object] = []

    def without_name(text: str) -> str:
        names.extend(re.sub(r"""^\s*(["'])(.*)\1\s*$""", r"\2", n) for n in WRITTEN.findall(text))
        return WRITTEN.sub("", text)

    rest = spec
    if isinstance(spec, str):
        rest = without_name(spec)
    elif isinstance(spec, Mapping):
        rest = {}
        for key, value in spec.items():
            word = str(key).strip().lower()
            if word == "as":
                names.append("" if value is None else value)
            else:
                is_text = word == "name" and isinstance(value, str)
                rest[key] = without_name(value) if is_text else value
    if not names:
        return spec, None
    if len(names) > 1 or not isinstance(names[0], str | int | float):
        raise InputError(
            f"In {spec}, give 'as' once, as text. A sweep shares its name, and tables add the "
            "parameters that differ."
        )
    if len(name := " ".join(str(names[0]).split())) > MOST_LETTERS:
        raise InputError(f"The name '{name}' has over {MOST_LETTERS} characters. Shorten it.")
    return rest, name
