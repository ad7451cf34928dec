"""`make bench`: print a Markdown table of every benchmark, or of those named."""

import subprocess
import sys
from importlib import import_module

from benchmarks.rows import Row, amount
from harness.core.machine import environment

TOPICS = (
    "age_cnn", "printer_cnn", "features", "svm", "feature_selection", "defects", "prnu",
    "tracking", "commands",
)  # fmt: skip


def _line(row: Row) -> str:
    ratio = row.plain / row.ours
    verdict = "RESULTS DIFFER" if not row.agrees else "met" if ratio >= row.target else "missed"
    amounts = f"{amount(row.plain, row.unit)} | {amount(row.ours, row.unit)}"
    shown = f"{ratio:,.{1 if ratio < 20 else 0}f}x"
    return f"| {row.work} | {row.plain_code} | {amounts} | {shown} | {row.target:.3g}x, {verdict} |"


def main(words: list[str]) -> int:
    if words[:1] == ["--rows"]:
        agreed = True
        for row in import_module(f"benchmarks.{words[1]}").rows():
            print(_line(row), flush=True)
            agreed &= row.agrees
        return int(not agreed)
    facts = environment()
    print(f"{facts['cpu']}, {facts['cores']} cores, {facts['memory']}, torch {facts['torch']}\n")
    print(
        "| Work | Plain code | Plain | harness | Ratio | Target |\n" + "|---" * 6 + "|", flush=True
    )
    # A process each, so that one topic's threads and memory cannot slow the next.
    commands = [[sys.executable, "-m", "benchmarks", "--rows", topic] for topic in words or TOPICS]
    return max([subprocess.run(command, check=False).returncode for command in commands])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
