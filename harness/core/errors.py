"""The errors that users are meant to read."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class InputError(Exception):
    """Something that the user gave is wrong. The message names the cause and the remedy."""


class Inapplicable(InputError):
    """A component cannot work on this data: skipped when `*` chose it, an error when named."""


class TooFewGroups(InputError):
    """A class has fewer groups than a protocol needs."""


class PluginFault(Exception):
    """A plugin raised while the run was being planned. The other configurations go on."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest valid choice, and lists them all."""
    valid = sorted(choices)
    near = get_close_matches(word.lower(), valid, n=1)
    hint = f"Did you mean '{near[0]}'? " if near else ""
    return f"{hint}Valid: {', '.join(valid) or 'none'}."


def bullets(lines: Sequence[str], most: int = 50) -> str:
    """An indented list for the end of a message."""
    more = [f"and {len(lines) - most:,} more"] if len(lines) > most else []
    return "".join(f"\n  {line}" for line in [*lines[:most], *more])
