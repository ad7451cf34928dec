"""Whole commands, from a cold folder to the last line printed."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.processes import HARNESS, measure, results
from benchmarks.rows import Row, real_data
from harness.store.results import HOME, Store

METHODS = ("glcm-svm", "lbp-svm", "printer-cnn:depth=1")
NOISE = 0.05
"""Folds and tiles are shared, but not the random weights, batches and inner folds."""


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
    run = (HARNESS, "run", *methods, "--patcher", "tiles:size=64,stride=128", "--repeats", 1)
    with TemporaryDirectory() as warm, TemporaryDirectory() as folder:
        # Kernels are compiled once an installation, as libraries are built once.
        measure(*run, "--data", "sim-printers:printers=2,pages=2", "--folds", 2, cwd=warm)
        ours = measure(*run, "--data", data / "scanners", cwd=folder)
        found = {row["method"]: row["accuracy"] for row in results(folder)}
        result, folds = Store(folder / HOME).current()[0], Path(folder, "folds.json")
        names = result.catalogue.names
        folds.write_text(json.dumps([names[fold.tested].tolist() for fold in result.folds]))
        script = Path(__file__).with_name("plain_script.py")
        plain = measure(sys.executable, script, data / "scanners", folds)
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
