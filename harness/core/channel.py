"""Which part of a colour image the methods see."""

from typing import Literal, cast, get_args

from harness.core.errors import InputError, suggest
from harness.core.spelling import folded

Channel = Literal["grey", "red", "green", "blue", "colour"]
"""`colour` is the three planes of `PRIMARIES`. Every other channel is one plane."""

PRIMARIES: tuple[Channel, ...] = ("red", "green", "blue")


def respelt(name: str) -> str:
    return {"color": "colour", "gray": "grey"}.get(folded(name), folded(name))


def channel_named(name: str, option: str = "channel") -> Channel:
    if respelt(name) not in get_args(Channel):
        raise InputError(f"There is no {option} '{name}'. {suggest(name, get_args(Channel))}")
    return cast(Channel, respelt(name))


def single_plane(channel: Channel) -> Channel:
    """The plane on which images are grouped and patches are placed."""
    return "grey" if channel == "colour" else channel
