"""Run the GPU tests, and time each network and a small grid beside plain PyTorch and torch.compile.

Usage: python -m benchmarks.gpu [--cpu]

It needs no MLflow, and its steps' time limits keep it under eight minutes.
`--cpu` runs a tiny version without a GPU, which checks this script and measures nothing of use.
"""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rows import amount
from harness.core.gpus import find_gpus
from harness.core.machine import environment

ROOT = Path(__file__).parents[1]
SIDES = {"harness": "harness", "plain": "Plain PyTorch", "compile": "torch.compile"}
TEST_SECONDS = 80
SECONDS = {
    "fits": {"harness": 30, "plain": 30, "compile": 80},
    "grid": {"harness": 60, "plain": 70, "compile": 100},
}
"""With the tests, 450 in all."""


def run(words: list[str], seconds: float, folder: Path | str) -> tuple[str, str]:
    """What Python printed, and what went wrong, if anything."""
    path = os.pathsep.join([str(ROOT), *sys.path])
    with subprocess.Popen(
        [sys.executable, "-m", *words],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": path},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            return process.communicate(timeout=seconds)[0], "failed" if process.returncode else ""
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return process.communicate()[0], f"stopped after {seconds} s"
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise


def time_part(part: str, device: str, patience: int) -> bool:
    """Print its rows. False if a side failed; a plain side may run out of time."""
    cells: dict[str, dict[str, str]] = {}
    faults, ours = {}, {}
    for side in SIDES:
        with TemporaryDirectory() as folder:
            words = ["benchmarks.gpu_work", part, side, device]
            output, faults[side] = run(words, SECONDS[part][side] * patience, folder)
        for work, seconds, check in map(json.loads, output.splitlines()):
            if side == "harness":
                ours[work] = seconds
            ratio = f", {seconds / ours[work]:.1f}x" if side != "harness" and work in ours else ""
            cells.setdefault(work, {})[side] = f"{amount(seconds)}{ratio} ({check})"
    for work, row in (cells or {part: {}}).items():
        print(f"| {work} | {' | '.join(row.get(s, faults[s]) for s in SIDES)} |", flush=True)
    return not faults["harness"] and "failed" not in faults.values()


def main(words: list[str]) -> int:
    if words not in ([], ["--cpu"]):
        sys.exit(__doc__)
    device, patience = ("cpu", 10) if words else ("cuda", 1)
    if device == "cuda":
        if not (found := find_gpus()).free:
            sys.exit(f"There is no usable GPU: {found.problem or 'PyTorch finds none'}.")
        # The plain sides use one GPU, so harness gets no more.
        os.environ["CUDA_VISIBLE_DEVICES"] = next(iter(found.free))
    facts = environment(device)
    card = facts.get("gpu", "No GPU (a tiny run on the CPU)")
    print(f"{card}; {facts['cpu']}, {facts['cores']} cores, torch {facts['torch']}\n", flush=True)

    tests = ["pytest", "-q", "-rfE", "-m", "gpu", "tests/cnn", "tests/workers"]
    output, fault = run(tests, TEST_SECONDS * patience, ROOT)
    print(f"GPU tests: {fault}\n{output}" if fault else f"GPU tests: {output.splitlines()[-1]}")

    print(f"\n| Work | {' | '.join(SIDES.values())} |\n{'|---' * 4}|", flush=True)
    passed = [time_part(part, device, patience) for part in SECONDS]
    return int(bool(fault) or not all(passed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
