"""Keeps MLflow equal to the stored results, on a thread that training never waits for."""

import json
import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from harness.store.results import Store
from harness.tracking.delivery import LOCAL_SECONDS
from harness.tracking.entries import clip
from harness.tracking.settings import QUIET, Tracking
from harness.tracking.sync import REQUEST_SECONDS, Sync

PAUSE_SECONDS = 2
"""Updates within this time are delivered together."""
RETRY_SECONDS = 30
_SILENT = "it does not answer"
# MLflow's own defaults retry for minutes. Here the next pass is the retry.
_IMPATIENT = {
    "MLFLOW_HTTP_REQUEST_TIMEOUT": str(REQUEST_SECONDS),
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
}


class _Abandoned(BaseException):
    """Ends the thread, once nobody waits for it."""


class Mirror:
    """A context manager. Entering starts to deliver whatever the tracking store lacks."""

    def __init__(self, store: Store, tracking: Tracking) -> None:
        self._tracking = tracking
        self._sync = Sync(store, tracking, self._beat)
        self._thread = threading.Thread(target=self._work, name="mlflow-mirror", daemon=True)
        self._changed: set[str] = set()
        self._guard = threading.Lock()
        self._closing, self._abandoned = threading.Event(), threading.Event()
        self._due = time.monotonic() + LOCAL_SECONDS
        self._cause: str | None = None
        self._unattached: str | None = None

    def __enter__(self) -> Self:
        for name, value in (QUIET | ({} if self._tracking.database else _IMPATIENT)).items():
            os.environ.setdefault(name, value)
        self._thread.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and issubclass(kind, KeyboardInterrupt):
            self._abandon("the command was interrupted")
        else:
            self.close()

    @property
    def experiment_id(self) -> str | None:
        """The main experiment, once the tracking store has answered."""
        return self._sync.experiment

    def update(self, key: str) -> None:
        """Say that this configuration has a new fold or failure in the store."""
        with self._guard:
            self._changed.add(key)

    def attach(self, path: Path, keys: Iterable[str]) -> None:
        """Make the file, as it is now, an artifact of these configurations' runs."""
        keys = list(keys)
        with self._attaching(keys):
            self._sync.attachments.add_file(path.name, path.read_bytes(), keys)

    def attach_audit(self, key: str, rows: list[dict[str, Any]], path: Path | None = None) -> None:
        """Put verdicts (`check`, `passed`, `detail`) on a configuration's run."""
        verdicts = [
            row | {"passed": None if row["passed"] is None else bool(row["passed"])} for row in rows
        ]
        with self._attaching([key]):
            self._sync.attachments.add_audit(key, json.loads(json.dumps(verdicts, default=str)))
        if path:
            self.attach(path, [key])

    def close(self) -> str | None:
        """Wait for delivery. None when MLflow has everything, else a sentence on why not."""
        self._closing.set()
        try:
            while self._thread.is_alive() and not self._abandoned.is_set():
                self._thread.join(0.05)
                if self._thread.is_alive() and time.monotonic() > self._due:
                    self._abandon(_SILENT)
        except KeyboardInterrupt:
            self._abandon("the command was interrupted")
            raise
        if cause := self._cause or self._unattached:
            return (
                f"MLflow at {self._tracking.shown} is behind: {cause}. The results are safe in "
                ".harness/, and the next run delivers them."
            )
        return None

    def _work(self) -> None:
        everything = True
        while not self._abandoned.is_set():
            final = self._closing.is_set()
            with self._guard:
                keys, self._changed = sorted(self._changed), set()
            try:
                if keys or everything or final:
                    self._sync.run(keys, everything or final, final)
                cause = None
            except _Abandoned:
                return
            except Exception as error:
                cause = self._explain(error)
            if self._abandoned.is_set():
                return
            self._cause, everything = cause, cause is not None
            # Whoever has just waited through one timeout is not made to wait through another.
            if final or (self._closing.is_set() and cause == _SILENT):
                return
            self._due = time.monotonic() + RETRY_SECONDS + LOCAL_SECONDS
            self._closing.wait(RETRY_SECONDS if cause else PAUSE_SECONDS)

    def _beat(self, seconds: float) -> None:
        if self._abandoned.is_set():
            raise _Abandoned
        self._due = time.monotonic() + seconds

    def _abandon(self, cause: str) -> None:
        self._abandoned.set()
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(0.5)
            self._cause = cause

    @contextmanager
    def _attaching(self, keys: list[str]) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._unattached = self._explain(error)
        for key in keys:
            self.update(key)

    def _explain(self, error: Exception) -> str:
        text = " ".join(self._tracking.redact(str(error)).split())
        if "timed out" in text or "timeout exception" in text:
            return _SILENT
        if "Failed to establish a new connection" in text or "Failed to resolve" in text:
            return "it cannot be reached"
        return clip(text, 300).rstrip(".") or type(error).__name__
