"""Each configuration's latest report, kept so that it too can be delivered again.

tracking/attached/KEY.json      which report a configuration has
tracking/files/DIGEST           each report, once
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from harness.core.files import atomic

REPORT = "harness-report.html"


@dataclass(frozen=True)
class StoredReport:
    file: Path
    keeper: str | None
    """Of several configurations that share it, the key of the one that holds it on a server."""

    def uploads(self, key: str) -> dict[str, bytes]:
        """The files for one run on a server, where a shared report is uploaded only once."""
        if self.keeper is None:
            return {REPORT: self.file.read_bytes()}
        shared = f"shared/{self.file.name[:8]}/{REPORT}"
        pointer = (
            f"This file is kept once for several runs, as {shared} in the run whose tag "
            f"harness.key is {self.keeper}. This run's description links to it."
        )
        if self.keeper != key:
            return {REPORT: pointer.encode()}
        return {REPORT: pointer.encode(), shared: self.file.read_bytes()}


class Reports:
    def __init__(self, folder: Path) -> None:
        self._records, self._files = folder / "attached", folder / "files"
        # Not the lock of deliveries, which a slow server holds up.
        self._lock = FileLock(folder / "attached.lock")

    def of(self, key: str) -> StoredReport | None:
        """None also when the record is damaged or the file is gone."""
        try:
            record = json.loads((self._records / f"{key}.json").read_bytes())["files"][REPORT]
            report = StoredReport(self._files / record["digest"], record["keeper"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None
        return report if report.file.exists() else None

    def add(self, content: bytes, keys: Sequence[str]) -> None:
        """Make it the report of these configurations, and delete the reports that none has."""
        digest = hashlib.sha256(content).hexdigest()
        record = {"digest": digest, "keeper": min(keys) if len(keys) > 1 else None}
        with self._lock:
            with atomic(self._files / digest, durable=False) as stream:
                stream.write(content)
            for key in keys:
                with atomic(self._records / f"{key}.json", durable=False) as stream:
                    stream.write(json.dumps({"files": {REPORT: record}}).encode())
            reports = [self.of(path.stem) for path in self._records.glob("*.json")]
            for unused in set(self._files.iterdir()) - {each.file for each in reports if each}:
                unused.unlink()
