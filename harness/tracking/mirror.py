"""Keeps MLflow equal to the stored results, on a thread that training never waits for."""

import os
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from harness.store.results import Store
from harness.tracking.settings import QUIET, Tracking, load_tracking
from harness.tracking.sync import FOLDER, Sync
from harness.tracking.text import clip

PAUSE_SECONDS = 2
"""Updates within this time are delivered together."""
RETRY_SECONDS = 30
STALL_SECONDS = 120
"""A step that takes longer than this counts as stuck."""
_NO_ANSWER = "it does not answer"
# MLflow's own defaults retry for minutes. Here the next pass is the retry.
_SERVER_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "8",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
}
# A pooled connection would go on reading an SQLite file that has been deleted or replaced.
_SQLITE_DEFAULTS = {"MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool"}


class _Abandoned(BaseException):
    """Ends the thread after `close` has given up on it."""


class Mirror:
    """A context manager. Entering starts to deliver whatever the tracking store lacks.

    With `recheck`, it asks MLflow even when nothing has changed since the last delivery.
    """

    def __init__(self, store: Store, tracking: Tracking, *, recheck: bool = False) -> None:
        self._tracking = tracking
        self._sync = Sync(store, tracking, self._heartbeat, recheck)
        self._thread = threading.Thread(target=self._work, name="mlflow-mirror", daemon=True)
        self._changed: set[str] = set()
        self._lock = threading.Lock()
        self._closing, self._abandoned = threading.Event(), threading.Event()
        self._deadline = time.monotonic() + STALL_SECONDS
        self._cause: str | None = None
        self._attach_error: str | None = None

    def __enter__(self) -> Self:
        defaults = _SQLITE_DEFAULTS if self._tracking.database else _SERVER_DEFAULTS
        for name, value in (QUIET | defaults).items():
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
        with self._lock:
            self._changed.add(key)

    def attach(self, report: Path, keys: Iterable[str]) -> None:
        """Give the report to these configurations' runs. Only the last is uploaded, on closing."""
        try:
            self._sync.reports.add(report.read_bytes(), list(keys))
        except OSError as error:
            self._attach_error = self._explain(error)

    def close(self) -> str | None:
        """Wait for delivery. None when MLflow has everything, else a sentence on why not."""
        self._closing.set()
        try:
            while self._thread.is_alive() and not self._abandoned.is_set():
                self._thread.join(0.05)
                if self._thread.is_alive() and time.monotonic() > self._deadline:
                    self._abandon(_NO_ANSWER)
        except KeyboardInterrupt:
            self._abandon("the command was interrupted")
            raise
        if cause := self._cause or self._attach_error:
            return (
                f"MLflow at {self._tracking.shown} is behind: {cause}. The results are safe in "
                ".harness/, and the next run delivers them."
            )
        return None

    def _work(self) -> None:
        everything = True
        while not self._abandoned.is_set():
            final = self._closing.is_set()
            with self._lock:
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
            # After one timeout, a command that is closing does not wait for a second.
            if final or (self._closing.is_set() and cause == _NO_ANSWER):
                return
            self._deadline = time.monotonic() + STALL_SECONDS + RETRY_SECONDS
            self._closing.wait(RETRY_SECONDS if cause else PAUSE_SECONDS)

    def _heartbeat(self, extra_seconds: float) -> None:
        """Called before each step, so that `close` can tell slow progress from none."""
        if self._abandoned.is_set():
            raise _Abandoned
        self._deadline = time.monotonic() + STALL_SECONDS + extra_seconds

    def _abandon(self, cause: str) -> None:
        self._abandoned.set()
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(0.5)
            self._cause = cause

    def _explain(self, error: Exception) -> str:
        text = " ".join(self._tracking.redact(str(error)).split())
        if "timed out" in text or "timeout exception" in text:
            return _NO_ANSWER
        if "Failed to establish a new connection" in text or "Failed to resolve" in text:
            return "it cannot be reached"
        return clip(text, 700).rstrip(".") or type(error).__name__


def replace_report(store: Store, report: Path, keys: Iterable[str]) -> str | None:
    """Give a new report to the runs, if this folder has any. Returns what `Mirror.close` does."""
    if not (store.home / FOLDER).exists():
        return None
    with Mirror(store, load_tracking()) as mirror:
        mirror.attach(report, keys)
        return mirror.close()
