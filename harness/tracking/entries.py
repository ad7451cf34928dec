"""What passes between the mirror and a tracking store."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

KEY = "harness.key"
"""The tag that ties a run to a stored result. Runs without it are never touched."""
NAME = "mlflow.runName"
MAX_KEY, MAX_NAME, MAX_VALUE = 200, 250, 6000

Files = Mapping[str, bytes | Path]
Beat = Callable[[float], None]
"""Promises the next sign of life within so many seconds. Raises when nobody waits any more."""


class Point(NamedTuple):
    """One value of a metric. `time` is in milliseconds, like every time here."""

    key: str
    value: float
    time: int
    step: int = 0


@dataclass(frozen=True)
class Run:
    """A run as the tracking store holds it."""

    id: str
    status: str
    tags: Mapping[str, str]
    artifacts: str
    """The address of its files."""


class Backend(Protocol):
    """The few things that the mirror asks of a tracking store."""

    links: bool
    """Whether one file can be in many runs at no cost."""

    def experiment(self, name: str, location: str | None, tags: Mapping[str, str]) -> str:
        """The id of this experiment, which is created, restored or tagged as needed."""

    def runs(self, experiment: str, key: str | None = None) -> list[Run]:
        """The live runs of one stored result, or of all, oldest first."""

    def transaction(self) -> AbstractContextManager[object]:
        """Make the writes inside happen together, if the store can."""

    def create(self, experiment: str, start: int, tags: Mapping[str, str]) -> Run: ...

    def log(self, run: Run, params: Mapping[str, str], points: Sequence[Point]) -> None: ...

    def tag(self, run: Run, tags: Mapping[str, str]) -> None: ...

    def upload(self, run: Run, files: Files) -> None: ...

    def finish(self, run: Run, status: str, end: int) -> None: ...

    def delete(self, run: Run) -> None: ...

    def close(self) -> None: ...


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def safe_key(text: str) -> str:
    """A name that is valid for a metric, parameter, tag or file. Distinct texts stay distinct."""
    safe = re.sub(r"[^\w.\- ]|^[. ]|[. ]$|(?<=\.)\.", "_", text)
    if safe == text and 0 < len(text.encode()) <= MAX_KEY:
        return text
    return f"{safe[:45]}_{digest(text)[:8]}"


def clip(value: object, most: int = MAX_VALUE) -> str:
    """Text that any database takes: short enough, and without NUL or undecodable bytes."""
    text = str(value).replace("\0", " ").encode(errors="backslashreplace").decode()
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


def texts(values: Mapping[str, object]) -> dict[str, str]:
    """Parameters or tags, made safe."""
    return {safe_key(key): clip(value) for key, value in values.items()}
