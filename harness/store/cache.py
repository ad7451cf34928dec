"""Decoded pixels, patches and features. Any of it may be deleted or damaged: it is rebuilt.

A file is its payload, then small arrays as an npz, their length, and a checksum of it all.
"""

import io
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import xxhash
from filelock import FileLock, Timeout

from harness.core.errors import InputError
from harness.core.files import PARTIAL, atomic

Build = Callable[[BinaryIO], dict[str, Any]]
"""Writes the payload, and returns the small arrays that describe it."""

KINDS = ("pixels", "related", "layouts", "patches", "features")
_TRAILER = 8 + 16
_verified: dict[Path, tuple[tuple[int, ...], dict[str, np.ndarray]]] = {}


@dataclass(frozen=True)
class CachedFile:
    path: Path
    meta: dict[str, np.ndarray]


@dataclass(frozen=True)
class Cache:
    root: Path

    def get(self, kind: str, key: str, build: Build) -> CachedFile:
        """The entry, built by one process only while the others wait for it."""
        return self.find(kind, key) or self._build(kind, key, build, timeout=-1)

    def offer(self, kind: str, key: str, build: Build) -> None:
        """Build the entry, unless it exists or another process is at it."""
        if self.find(kind, key) is None:
            with suppress(Timeout):
                self._build(kind, key, build, timeout=0)

    def find(self, kind: str, key: str) -> CachedFile | None:
        path = self.root / kind / key
        try:
            stat = path.stat()
        except FileNotFoundError:
            return None
        stamp = (stat.st_ino, stat.st_size, stat.st_ctime_ns)
        if path not in _verified or _verified[path][0] != stamp:
            meta = _verify(path, stat.st_size)
            if meta is None:
                return None
            _verified[path] = (stamp, meta)
        return CachedFile(path, _verified[path][1])

    def holds(self, kind: str, key: str) -> bool:
        """A quick guess, for estimates: the entry is not verified."""
        return (self.root / kind / key).exists()

    def discard(self, kind: str, pattern: str) -> None:
        for path in (self.root / kind).glob(pattern):
            path.unlink(missing_ok=True)

    def require_room(self, needed: int) -> None:
        if needed > (free := shutil.disk_usage(self.root).free):
            raise InputError(
                f"The cache in {self.root} needs {needed / 1e9:,.1f} GB more, and the disk has "
                f"{free / 1e9:,.1f} GB free. Make room (see `harness cache`), or run in a folder "
                "on a larger disk."
            )

    def sizes(self) -> dict[str, int]:
        return {k: sum(p.stat().st_size for p in (self.root / k).glob("*")) for k in KINDS}

    def clear(self) -> None:
        for kind in KINDS:
            if (self.root / kind).exists():
                shutil.rmtree(self.root / kind)

    def _build(self, kind: str, key: str, build: Build, timeout: float) -> CachedFile:
        path = self.root / kind / key
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{key}.lock"), timeout=timeout):
            if entry := self.find(kind, key):
                return entry
            self.discard(kind, f".{key}.*{PARTIAL}")
            with atomic(path, durable=False) as stream:
                meta, packed = build(stream), io.BytesIO()
                np.savez(packed, **meta)
                stream.write(packed.getvalue() + packed.tell().to_bytes(8, "little"))
                stream.flush()
                stream.write(_checksum(Path(stream.name), stream.tell()))
        return CachedFile(path, meta)


def _checksum(path: Path, length: int) -> bytes:
    checksum = xxhash.xxh3_128()
    with path.open("rb") as stream:
        while block := stream.read(min(length - stream.tell(), 1 << 20)):
            checksum.update(block)
    return checksum.digest()


def _verify(path: Path, size: int) -> dict[str, np.ndarray] | None:
    if size < _TRAILER:
        return None
    with path.open("rb") as stream:
        stream.seek(-_TRAILER, os.SEEK_END)
        length = int.from_bytes(stream.read(8), "little")
        if stream.read(16) != _checksum(path, size - 16):
            return None
        stream.seek(-_TRAILER - length, os.SEEK_END)
        return dict(np.load(io.BytesIO(stream.read(length))))
