"""Packing a folder as a zip or tar file."""

import tarfile
import zipfile
from pathlib import Path

from harness.core.files import atomic

INDEX = "harness-bundle.json"
MARKER = b"harness-bundle"
"""Near the start of every bundle: the first file's name, or the name in the gzip header."""


def write_archive(folder: Path, out: Path) -> None:
    found = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    names = sorted(found, key=lambda name: (name != INDEX, name))
    with atomic(out) as stream:
        if out.name.lower().endswith((".tar.gz", ".tgz")):
            with tarfile.open(f"{MARKER.decode()}.tar.gz", "w:gz", stream) as tar:
                for name in names:
                    tar.add(folder / name, name)
        else:
            with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
                for name in names:
                    archive.write(folder / name, name)
