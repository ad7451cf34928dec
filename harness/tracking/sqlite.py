"""The embedded store, written in SQL: the rows that MLflow's client writes, without its cost.

It spares the import of MLflow and several transactions a run, and makes a delivery atomic. It
is used only while the tables have exactly the columns below; otherwise the client takes over.
"""

import math
import shutil
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname
from uuid import uuid4

from harness.tracking.entries import KEY, NAME, Files, Point, Run

COLUMNS = {
    "experiments": "experiment_id name artifact_location lifecycle_stage creation_time "
    "last_update_time workspace",
    "experiment_tags": "key value experiment_id",
    "runs": "run_uuid name source_type source_name entry_point_name user_id status start_time "
    "end_time source_version lifecycle_stage artifact_uri experiment_id deleted_time",
    "tags": "key value run_uuid",
    "params": "key value run_uuid",
    "metrics": "key value timestamp run_uuid step is_nan",
    "latest_metrics": "key value timestamp step is_nan run_uuid",
}
BESIDE = "harness.artifacts_beside_database"
_METRIC = "(key, value, timestamp, step, is_nan, run_uuid) VALUES (?, ?, ?, ?, ?, ?)"


def local_folder(address: str) -> Path | None:
    """The folder that an artifact address names, if it is on this machine."""
    if address.startswith("file:"):
        return Path(url2pathname(urlsplit(address).path))
    return Path(address) if Path(address).is_absolute() else None


class SqliteBackend:
    """See `Backend`."""

    links = True

    def __init__(self, database: Path, artifacts: Path) -> None:
        self._db = sqlite3.connect(database, timeout=10, isolation_level=None)
        self._artifacts = artifacts

    def suits(self, experiments: Sequence[str]) -> bool:
        """Whether the tables are the known ones, and these experiments keep their files here."""
        for table, columns in COLUMNS.items():
            found = {row[1] for row in self._db.execute(f"PRAGMA table_info({table})")}
            if found != set(columns.split()):
                return False
        rows = self._db.execute("SELECT name, artifact_location, workspace FROM experiments")
        return all(
            workspace == "default" and (name not in experiments or local_folder(location))
            for name, location, workspace in rows.fetchall()
        )

    def experiment(self, name: str, location: str | None, tags: Mapping[str, str]) -> str:
        now, execute = int(time.time() * 1000), self._db.execute
        with self.transaction():
            query = "SELECT experiment_id, lifecycle_stage FROM experiments WHERE name = ?"
            number, stage = execute(query, [name]).fetchone() or (None, "active")
            if number is None:
                (number,) = execute("SELECT max(experiment_id) + 1 FROM experiments").fetchone()
                execute(
                    "INSERT INTO experiments (experiment_id, name, artifact_location, "
                    "lifecycle_stage, creation_time, last_update_time, workspace) "
                    "VALUES (?, ?, ?, 'active', ?, ?, 'default')",
                    [number, name, location or self._beside(number), now, now],
                )
                tags = {**tags, **({} if location else {BESIDE: "true"})}
            if stage != "active":
                restore = "SET lifecycle_stage = 'active', {} = ? WHERE experiment_id = ?"
                execute(f"UPDATE experiments {restore.format('last_update_time')}", [now, number])
                execute(f"UPDATE runs {restore.format('deleted_time')}", [None, number])
            self._db.executemany(
                "INSERT OR IGNORE INTO experiment_tags (key, value, experiment_id) "
                "VALUES (?, ?, ?)",
                [(*pair, number) for pair in tags.items()],
            )
            self._follow_move(number)
        return str(number)

    def _beside(self, experiment: int) -> str:
        return (self._artifacts / str(experiment)).as_uri()

    def _follow_move(self, experiment: int) -> None:
        """MLflow's paths are absolute, so a copied folder would write into its original."""
        here = self._beside(experiment)
        moved = self._db.execute(
            "SELECT artifact_location FROM experiments JOIN experiment_tags USING (experiment_id) "
            "WHERE experiment_id = ? AND key = ? AND artifact_location != ?",
            [experiment, BESIDE, here],
        ).fetchone()
        if moved:
            for table, column in ("experiments", "artifact_location"), ("runs", "artifact_uri"):
                self._db.execute(
                    f"UPDATE {table} SET {column} = replace({column}, ?, ?) "
                    "WHERE experiment_id = ?",
                    [moved[0], here, experiment],
                )

    def runs(self, experiment: str, key: str | None = None) -> list[Run]:
        rows = self._db.execute(
            "SELECT run_uuid, status, artifact_uri, tags.key, tags.value FROM tags AS mine "
            "JOIN runs USING (run_uuid) JOIN tags USING (run_uuid) "
            "WHERE mine.key = ?1 AND mine.value = coalesce(?2, mine.value) "
            "AND experiment_id = ?3 AND lifecycle_stage = 'active' ORDER BY start_time, run_uuid",
            [KEY, key, int(experiment)],
        )
        tags: dict[tuple[str, str, str], dict[str, str]] = {}
        for run, status, artifacts, name, value in rows:
            tags.setdefault((run, status, artifacts), {})[name] = value
        return [Run(run, status, held, files) for (run, status, files), held in tags.items()]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def create(self, experiment: str, start: int, tags: Mapping[str, str]) -> Run:
        query = "SELECT artifact_location FROM experiments WHERE experiment_id = ?"
        (location,) = self._db.execute(query, [experiment]).fetchone()
        number = uuid4().hex
        run = Run(number, "RUNNING", tags, f"{location.rstrip('/')}/{number}/artifacts")
        self._db.execute(
            "INSERT INTO runs (run_uuid, source_type, source_name, entry_point_name, user_id, "
            "status, start_time, source_version, lifecycle_stage, artifact_uri, experiment_id) "
            "VALUES (?, 'UNKNOWN', '', '', 'unknown', ?, ?, '', 'active', ?, ?)",
            [run.id, run.status, start, run.artifacts, experiment],
        )
        self.tag(run, tags)
        return run

    def log(self, run: Run, params: Mapping[str, str], points: Sequence[Point]) -> None:
        self._db.executemany(
            "INSERT INTO params (key, value, run_uuid) VALUES (?, ?, ?)",
            [(*pair, run.id) for pair in params.items()],
        )
        rows = [
            (key, 0.0 if math.isnan(value) else value, moment, step, math.isnan(value), run.id)
            for key, value, moment, step in points
        ]
        self._db.executemany(f"INSERT OR IGNORE INTO metrics {_METRIC}", rows)
        # The mirror sends a metric's steps in order, so the last one is the latest.
        latest = {row[0]: row for row in rows}.values()
        self._db.executemany(f"INSERT OR REPLACE INTO latest_metrics {_METRIC}", latest)

    def tag(self, run: Run, tags: Mapping[str, str]) -> None:
        self._db.executemany(
            "INSERT OR REPLACE INTO tags (key, value, run_uuid) VALUES (?, ?, ?)",
            [(*pair, run.id) for pair in tags.items()],
        )
        if NAME in tags:
            self._update(run, name=tags[NAME])

    def upload(self, run: Run, files: Files) -> None:
        folder = local_folder(run.artifacts)
        assert folder, "`suits` has checked the experiment's location"
        for name, content in files.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            # It may be a hard link, whose other names must keep their content.
            path.unlink(missing_ok=True)
            if isinstance(content, bytes):
                path.write_bytes(content)
                continue
            try:
                path.hardlink_to(content)
            except OSError:
                shutil.copyfile(content, path)

    def finish(self, run: Run, status: str, end: int) -> None:
        self._update(run, status=status, end_time=end)

    def delete(self, run: Run) -> None:
        self._update(run, lifecycle_stage="deleted", deleted_time=int(time.time() * 1000))

    def close(self) -> None:
        self._db.close()

    def _update(self, run: Run, **values: str | int) -> None:
        changes = ", ".join(f"{column} = ?" for column in values)
        self._db.execute(
            f"UPDATE runs SET {changes} WHERE run_uuid = ?", [*values.values(), run.id]
        )
