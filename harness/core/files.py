"""Writing files so that a crash leaves the old one or the new one, never half of either."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from harness.core.errors import InputError

PARTIAL = ".partial"


@contextmanager
def atomic(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Write under another name, and rename on success. `durable` also survives a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid4().hex}{PARTIAL}")
    try:
        with partial.open("wb") as stream:
            yield stream
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def require_ours(path: Path, *markers: bytes) -> None:
    """Refuse to replace a file unless it is empty, or its first 4 kB hold one of our markers."""
    if path.exists():
        with path.open("rb") as stream:
            start = stream.read(4096)
        if start and not any(marker in start for marker in markers):
            raise InputError(
                f"{path} exists, and harness did not write it. Move it away, or write to "
                "another place."
            )
