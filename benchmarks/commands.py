"""Whole commands, from a cold folder to the last line printed."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.processes import HARNESS, measure, results
from benchmarks.rows import Row, real_data

METHODS = ("glcm-svm", "lbp-svm", "printer-cnn:depth=1")
NOISE = 0.05
"""The two sides draw their own folds and tiles, so their accuracies differ by about this."""


def rows() -> Iterator[Row]:
    commands = ((sys.executable, "-c", "import torch"), (HARNESS, "--help"))
    plain, ours = (min(measure(*words) for _ in range(5)) for words in commands)
    helped = "Usage" in ours.output
    yield Row(
        "`harness --help`", '`python -c "import torch"`', plain.seconds, ours.seconds, 2, helped
    )

    if (data := real_data()) is None:
        print("The whole-command row needs HARNESS_TEST_DATA.", file=sys.stderr)
        return
    methods = [word for method in METHODS for word in ("--method", method)]
    run = (HARNESS, "run", *methods, "--patcher", "tiles:size=64,cap=4", "--repeats", 1)
    with TemporaryDirectory() as warm, TemporaryDirectory() as folder:
        # Kernels are compiled once an installation, as libraries are built once.
        measure(*run, "--data", "sim-printers:printers=2,pages=2", "--folds", 2, cwd=warm)
        ours = measure(*run, "--data", data / "scanners", cwd=folder)
        found = {row["method"]: row["accuracy"] for row in results(folder)}
    plain = measure(sys.executable, Path(__file__).with_name("plain_script.py"), data / "scanners")
    expected = json.loads(plain.output)
    print(f"Accuracies: harness {found}, plain {expected}", file=sys.stderr)
    yield Row(
        "whole command: GLCM, LBP and a CNN on `scanners`, 5 folds",
        "one script that extracts features once, on both cores",
        plain.seconds,
        ours.seconds,
        4,
        all(found[method] > expected[method] - NOISE for method in METHODS),
    )
