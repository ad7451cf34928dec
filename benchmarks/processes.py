"""Timing a whole command, with the memory of all its processes."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

HARNESS = Path(sys.executable).with_name("harness")


class Measured(NamedTuple):
    seconds: float
    gigabytes: float
    """The peak of the resident memory of all its processes together, sampled."""
    output: str


def measure(*words: object, cwd: Path | str | None = None) -> Measured:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, words)), cwd=cwd, stdout=out, stderr=err)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(min(0.25, 0.01 * (time.perf_counter() - started)))
        seconds = time.perf_counter() - started
        out.seek(0)
        err.seek(0)
        if process.returncode:
            sys.stderr.write(err.read())
            raise subprocess.CalledProcessError(process.returncode, process.args)
        return Measured(seconds, peak / 1e9, out.read())


def results(folder: Path | str) -> list[dict[str, Any]]:
    return json.loads(measure(HARNESS, "results", "--format", "json", cwd=folder).output)
