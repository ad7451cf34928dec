"""A copy of the package that a test may edit, and Python run on that copy."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import harness


class SourceCopy:
    def __init__(self, folder):
        self.folder = Path(folder).absolute()
        shutil.copytree(Path(harness.__file__).parent, self.folder / "harness")

    def edit(self, file, old, new):
        path = self.folder / "harness" / file
        assert old in path.read_text(), (file, old)
        path.write_text(path.read_text().replace(old, new, 1))

    def python(self, *words):
        done = subprocess.run(
            [sys.executable, *map(str, words)],
            env=os.environ | {"PYTHONPATH": str(self.folder)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout
