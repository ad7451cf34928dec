"""Reports and audits, kept beside the results so that they too can be delivered again.

tracking/attached/KEY.json      what is attached to a configuration
tracking/files/DIGEST           each attached file, once
"""

import hashlib
import html
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel

from harness.core.files import atomic
from harness.tracking.entries import digest, safe_key, texts

ATTACHED = "harness.attached"
"""The tag that holds a digest of what was attached."""
_VERDICTS = {True: "passed", False: "failed", None: "inconclusive"}


class File(BaseModel):
    digest: str
    keeper: str | None
    """Of several configurations that share the file, the one whose run holds it on a server."""

    def shared_path(self, name: str) -> str:
        return f"shared/{self.digest[:8]}/{name}"


class Attached(BaseModel):
    files: dict[str, File] = {}
    audit: list[dict[str, Any]] = []

    @property
    def stamp(self) -> str:
        return digest(self.model_dump()) if self.files or self.audit else ""

    def tags(self) -> dict[str, str]:
        """Each check's verdict and evidence, and under `audit` the worst verdict."""
        tags = {}
        for row in self.audit:
            tags[f"audit.{row['check']}"] = _VERDICTS[row["passed"]]
            tags[f"audit.{row['check']}.detail"] = row["detail"]
        verdicts = {row["passed"] for row in self.audit}
        worst = [_VERDICTS[verdict] for verdict in (False, None, True) if verdict in verdicts]
        return texts(tags | ({"audit": worst[0]} if worst else {}))


class Attachments:
    """The attachments of one working directory."""

    def __init__(self, folder: Path) -> None:
        self._records, self._files = folder / "attached", folder / "files"
        # Not the lock of deliveries, which a slow server holds up.
        self._lock = FileLock(folder / "attached.lock")

    def of(self, key: str) -> Attached:
        """What is attached and still here. A damaged record counts as none."""
        try:
            attached = Attached(**json.loads((self._records / f"{key}.json").read_bytes()))
        except (FileNotFoundError, ValueError):
            return Attached()
        files = {n: f for n, f in attached.files.items() if (self._files / f.digest).exists()}
        return Attached(files=files, audit=attached.audit)

    def add_file(self, name: str, content: bytes, keys: Sequence[str]) -> None:
        """Attach a file, in place of any earlier one of that name."""
        file = File(
            digest=hashlib.sha256(content).hexdigest(), keeper=min(keys) if keys[1:] else None
        )
        with self._lock:
            _write(self._files / file.digest, content)
            for key in keys:
                attached = self.of(key)
                attached.files[_file_name(name)] = file
                self._save(key, attached)
            records = [self.of(path.stem) for path in self._records.glob("*.json")]
            used = {file.digest for record in records for file in record.files.values()}
            for path in self._files.iterdir():
                if path.name not in used:
                    path.unlink()

    def add_audit(self, key: str, rows: list[dict[str, Any]]) -> None:
        with self._lock:
            self._save(key, Attached(files=self.of(key).files, audit=rows))

    def files(self, key: str, attached: Attached, links: bool) -> Mapping[str, bytes | Path]:
        """The artifacts of one run. Without hard links, a shared file is uploaded only once."""
        files: dict[str, bytes | Path] = {}
        for name, file in attached.files.items():
            if links or file.keeper is None:
                files[name] = self._files / file.digest
                continue
            files[name] = html.escape(
                f"This file is kept once for several runs, as {file.shared_path(name)} in the run "
                f"whose tag harness.key is {file.keeper}. This run's description links to it.",
                quote=False,
            ).encode()
            if file.keeper == key:
                files[file.shared_path(name)] = self._files / file.digest
        if attached.audit:
            files["audit.json"] = json.dumps(attached.audit, indent=1).encode()
        return files

    def _save(self, key: str, attached: Attached) -> None:
        _write(self._records / f"{key}.json", json.dumps(attached.model_dump()).encode())


def _file_name(name: str) -> str:
    """Safe, and still with the ending that tells MLflow how to show it."""
    stem, dot, ending = name.rpartition(".")
    return f"{safe_key(stem)}.{safe_key(ending)}" if dot else safe_key(name)


def _write(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        with atomic(path, durable=False) as stream:
            stream.write(content)
