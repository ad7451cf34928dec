"""Time and memory of large runs on simulated data: python -m benchmarks.scale full|scans|crops."""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.processes import HARNESS, measure, results

ONE_FOLD = """
protocol: {kind: hold-out, train: %d, test: %d, repeats: 1}
blocks: [{patchers: %s, methods: %s}]
"""


def report(title: str, folder: Path, *words: object) -> None:
    seconds, gigabytes, _ = measure(HARNESS, "run", *words, cwd=folder)
    print(f"| {title} | {seconds:,.0f} s | {gigabytes:.1f} GB |", flush=True)


def full(folder: Path) -> None:
    for title in ("`--grid full`", "the same again"):
        report(title, folder, "--grid", "full")
    print(measure(HARNESS, "results", cwd=folder).output)


def scans(folder: Path) -> None:
    """The dating study's size, after a tenth of it, to show what grows."""
    plugin = Path(__file__).with_name("counting_plugin.py")
    for people, each in ((8, 2), (41, 4)):
        count, log = 2 * people * each, folder / "decoded.log"
        data = f"counted:people={people},scans={each},height=5850,width=4250"
        run = ("--plugin", plugin, "--data", data, "--repeats", 1)
        log.write_text("")
        cutting = ("--patcher", "*", "--method", "majority")
        report(f"{count} scans: make, and cut with every patcher", folder, *run, *cutting)
        report(f"{count} scans: `defect-count`, 5 folds", folder, *run, "--method", "defect-count")
        grid = ONE_FOLD % (0.6 * count // 2, 0.2 * count // 2, "crop-five", "age-cnn")
        (folder / "grid.yaml").write_text(grid)
        report(f"{count} scans: `age-cnn`, one fold", folder, *run, "--grid", "grid.yaml")
        print(f"Images by times made: {dict(Counter(Counter(log.read_text().split()).values()))}")
    _accuracies(folder)


def crops(folder: Path) -> None:
    """Files of single characters: the printer study's number, and ten times as many."""
    for each in (40, 400):
        files = folder / f"crops-{each}"
        measure(HARNESS, "simulate", f"sim-printers:pages=30,crops={each}", "--out", files)
        run = ("--data", files.name, "--method", "lbp-svm", "--repeats", 1)
        report(f"{360 * each:,} crops: read them all", folder, *run, "--dry-run")
        report(f"{360 * each:,} crops: `lbp-svm`, 5 folds", folder, *run)
    _accuracies(folder)


def _accuracies(folder: Path) -> None:
    for row in results(folder):
        if row["family"] != "control":
            print(*(row[key] for key in ("dataset", "method", "accuracy", "fit_seconds")))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with TemporaryDirectory() as scratch:
            {"full": full, "scans": scans, "crops": crops}[name](Path(scratch))
