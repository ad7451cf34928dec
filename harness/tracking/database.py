"""Preparing a database for MLflow's client, which would migrate an older one without asking."""

import os
import shlex
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import mlflow.db
import sqlalchemy
from alembic.migration import MigrationContext

from harness.core.errors import InputError
from harness.core.files import atomic
from harness.tracking.settings import Tracking


def prepared_address(tracking: Tracking) -> str:
    """The address for the client. An SQLite file that is missing is created."""
    address = tracking.tracking_uri
    if file := tracking.database:
        address = _sqlite_address(file)
        if not file.exists() or file.stat().st_size == 0:
            content = _empty_database()
            with atomic(file.resolve()) as stream:
                stream.write(content)
    if tracking.is_database and (found := _revision(address)) not in (None, _own_revision()):
        raise InputError(
            f"its database has schema revision {found}, and the installed MLflow "
            f"{mlflow.__version__} needs {_own_revision()}, so it was left unchanged. Give another "
            "tracking_uri in mlflow.yaml, or install the MLflow release that made it. To migrate "
            "an older database, which older releases then refuse, back it up and run "
            f"`mlflow db upgrade {shlex.quote(tracking.shown)}`"
        )
    return address


def _revision(address: str) -> str | None:
    """The version of a database's schema, or None if it has none yet."""
    with sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool).connect() as connection:
        return MigrationContext.configure(connection).get_current_revision()


@cache
def _own_revision() -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "empty.db").write_bytes(_empty_database())
        return _revision(_sqlite_address(Path(folder, "empty.db")))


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
