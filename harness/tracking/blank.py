"""A new SQLite store, copied from an empty one that MLflow made.

MLflow builds a store by replaying all its migrations, which takes seconds and leaves a broken
file if it is killed. So it does that once a release, and the copy is one transaction.
"""

import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from harness.core.files import atomic
from harness.tracking.entries import Beat
from harness.tracking.settings import QUIET

_BUILD = "import mlflow; mlflow.MlflowClient('sqlite:///blank.db').search_experiments()"


def ensure_store(database: Path, artifacts: Path, beat: Beat) -> None:
    """Make `database` an empty MLflow store, unless it already holds something."""
    database.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(database, timeout=10)) as target:
        if _has_tables(target):
            return
        with closing(_blank(beat)) as blank:
            with blank:
                default = (artifacts / "0").as_uri()
                blank.execute("UPDATE experiments SET artifact_location = ?", [default])
            if not _has_tables(target):
                blank.backup(target)


def _has_tables(database: sqlite3.Connection) -> bool:
    return database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0] > 0


def _blank(beat: Beat) -> sqlite3.Connection:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    cached = caches / "forensic-harness" / f"mlflow-{version('mlflow')}.db"
    with suppress(OSError, sqlite3.DatabaseError):
        return _opened(cached.read_bytes())
    content = _build(beat)
    with suppress(OSError), atomic(cached) as stream:
        stream.write(content)
    return _opened(content)


def _opened(content: bytes) -> sqlite3.Connection:
    database = sqlite3.connect(":memory:")
    if content:
        database.deserialize(content)
    if not _has_tables(database) or database.execute("PRAGMA quick_check").fetchone() != ("ok",):
        raise sqlite3.DatabaseError("the empty store is damaged")
    return database


def _build(beat: Beat) -> bytes:
    """In a process of its own, which keeps MLflow's imports and memory out of this one."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("MLFLOW_")} | QUIET
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        command = [sys.executable, "-c", _BUILD]
        with subprocess.Popen(command, cwd=folder, env=environment, stderr=log) as process:
            try:
                while process.poll() is None:
                    beat(10)
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(0.1)
            finally:
                process.kill()
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"MLflow could not create a store: {log.read()[-200:]}")
        return Path(folder, "blank.db").read_bytes()
