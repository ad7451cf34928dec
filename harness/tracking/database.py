"""Preparing a database for MLflow's client."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

import mlflow.db
import sqlalchemy

from harness.core.files import atomic
from harness.tracking.settings import Tracking


def prepared_address(tracking: Tracking) -> str:
    """The address for the client. An SQLite file that is missing is created."""
    if (file := tracking.database) is None:
        return tracking.tracking_uri
    if not file.exists() or file.stat().st_size == 0:
        content = _empty_database()
        with atomic(file.resolve()) as stream:
            stream.write(content)
    return _sqlite_address(file)


def _empty_database() -> bytes:
    """Cached, as MLflow takes seconds to make one, and leaves it broken if it is killed."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    cached = caches / "forensic-harness" / f"mlflow-{mlflow.__version__}-empty.db"
    with suppress(OSError):
        return cached.read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "empty.db")
        # `mlflow db upgrade` adds no default experiment, whose location would name this folder.
        mlflow.db.commands(["upgrade", _sqlite_address(file)], standalone_mode=False)
        content = file.read_bytes()
    with suppress(OSError), atomic(cached) as stream:
        stream.write(content)
    return content


def _sqlite_address(file: Path) -> str:
    return sqlalchemy.URL.create("sqlite", database=str(file)).render_as_string()
