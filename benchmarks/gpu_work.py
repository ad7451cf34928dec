"""One side of one part of `benchmarks.gpu`. It prints a line of JSON for each timing."""

import json
import sys
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

import harness
from benchmarks import plain_loop
from benchmarks.plain_networks import Work
from harness.core.method import Log
from harness.kits.cnn import trainer
from harness.planning.grid.request import Request
from harness.planning.planner import Planner
from harness.store.results import Store
from harness.workers.local import LocalPool
from harness.workers.task import Fault, Place
from harness_plugins.models.age_cnn import AgeCnn
from harness_plugins.models.printer_cnn import PrinterCnn
from harness_plugins.models.residual_cnn import ResidualCnn

Timing = tuple[str, float, str]
"""The work, its seconds, and a figure which shows that the sides did the same work."""


def fits(side: str, device: str) -> Iterator[Timing]:
    """Each network's whole fit on simulated noise, after a fit that warms up and compiles."""
    if device == "cuda":
        works = [
            Work(AgeCnn(epochs=5), 5, 128, 2, 10),
            Work(PrinterCnn(epochs=30), 1, 51, 12, 10),
            Work(ResidualCnn(epochs=5), 1, 128, 12, 24),
        ]
    else:
        works = [
            Work(AgeCnn(epochs=1), 2, 32, 2, 2),
            Work(PrinterCnn(epochs=1), 1, 16, 2, 2),
            Work(ResidualCnn(epochs=1), 1, 16, 2, 2),
        ]
    for work in works:
        train, context = work.training(), harness.Context(device=device)
        work.warm_up().model.fit(train, harness.Context(device=device))
        started = time.perf_counter()
        work.model.fit(train, context)
        if device == "cuda":
            torch.cuda.synchronize()
        seconds = time.perf_counter() - started
        _require_side(side, context.log)
        title = f"{work.model.name} fit, {len(train.labels):,} samples of {work.side} px"
        yield title, seconds, f"loss {context.log.curves['loss'][-1]:.2f}"


def grid(side: str, device: str) -> Iterator[Timing]:
    """From an empty folder to the last score. The plain sides run one fold after another."""
    if device == "cuda":
        data, size, folds = "sim-printers:printers=6,pages=10,height=128,width=128", 64, 5
        methods = [
            "age-cnn",
            "residual-cnn:epochs=5",
            *(f"printer-cnn:depth={d}" for d in (1, 2, 3)),
        ]
    else:
        data, size, folds = "sim-printers:printers=2,pages=4,height=128,width=128", 32, 2
        methods = ["printer-cnn:depth=1,epochs=2"]
    axes = {"data": [data], "patcher": [f"tiles:size={size}"], "method": methods}
    request = Request(**axes, folds=folds, repeats=1, device=device)
    started, store = time.perf_counter(), Store()
    with LocalPool(store.cache) as pool:
        configurations = Planner(request, store, pool).plan().configurations
        tasks = [each.task(split) for each in configurations for split in each.splits]
        if side == "harness":
            done = [fold for _, fold in pool.run(tasks)]
        else:
            done = [task.function(task.argument, Place(store.cache)) for task in tasks]
        seconds = time.perf_counter() - started
    for fold in done:
        if isinstance(fold, Fault):
            raise RuntimeError(f"{fold.error}\n{fold.details}")
        _require_side(side, fold.log)
    accuracy = np.mean([fold.sample_accuracy for fold in done])
    yield f"grid of {len(done)} folds, simulated printers", seconds, f"{accuracy:.0%} of patches"


def _require_side(side: str, log: Log) -> None:
    if (log.notes.get("trainer") == "plain") == (side == "harness"):
        raise RuntimeError(f"a network was not trained by the {side} side's loop")


def main(part: str, side: str, device: str) -> None:
    if side != "harness":
        # On the CPU the default back end would spend minutes in a C++ compiler.
        backend = "inductor" if device == "cuda" else "aot_eager"
        trainer.fit = partial(plain_loop.fit, compiler=backend if side == "compile" else None)
        # Otherwise the later networks of a process would silently run uncompiled.
        torch.compiler.config.recompile_limit = 64
    for timing in {"fits": fits, "grid": grid}[part](side, device):
        print(json.dumps(timing), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
