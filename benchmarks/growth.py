"""What ten times the samples costs each method, on one core: python -m benchmarks.growth."""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd

import harness
from benchmarks.rows import amount, timed
from benchmarks.svm import FEATURES, GROUPS, simulated_features
from harness.kits.features import svm
from harness.kits.features.baseline import fit_svm
from harness.kits.features.selection import Fusion
from harness.registry.registry import Registry
from harness.workers.process import KEEP_FREED, THREAD_SETTINGS
from harness_plugins.datasets.sim_ageing import SimAgeing
from harness_plugins.datasets.sim_printers import SimPrinters

FEW = 2400
Sized = Callable[[int], Callable[[], object]]
"""From a number of samples to the call that is timed."""


def report(title: str, sized: Sized, few: int = FEW, rounds: int = 3) -> None:
    """Ten small jobs against one large one, in turn, so that a busy host slows both alike."""
    little, much = sized(few), sized(10 * few)
    little()
    calls = (lambda: [little() for _ in range(10)], much)
    ten, large = np.min([[timed(call, 1)[0] for call in calls] for _ in range(rounds)], axis=0)
    small = ten / 10
    times = f"{amount(small)} | {amount(large)} | {large / small:.1f}x"
    print(f"| {title} | {few:,} | {times} |", flush=True)


def first(dataset: harness.Dataset) -> Callable[[int], harness.Training]:
    """So many images of the dataset, taken group by group."""
    records = sorted(dataset.records(), key=lambda record: str(record.group))
    pixels = np.stack([dataset.render(record) for record in records])
    labels, groups = (pd.factorize(pd.DataFrame(records)[key])[0] for key in ("label", "group"))
    return lambda count: harness.Training.of(pixels[:count], labels[:count], groups[:count])


def fit_and_score(method: harness.Method, train: harness.Training) -> None:
    context = harness.Context()
    method.score(method.fit(train, context), train.samples, context)


def extract(method: harness.FeatureBaseline, train: harness.Training) -> None:
    """A batch at a time, as the feature cache does."""
    for batch in train.samples.batches():
        method.extract(batch[:, 0])


def report_method(
    title: str, work: Callable[..., None], data: Callable[[int], harness.Training], few: int
) -> None:
    report(title, lambda count: partial(work, data(count)), few)


def methods() -> None:
    crops, scans = first(SimPrinters(pages=10, crops=50)), first(SimAgeing(people=100))
    for entry in Registry([]).on("method"):
        method, name = entry.cls(), f"`{entry.cls.name}`"
        assert isinstance(method, harness.Method)
        if isinstance(method, harness.FeatureBaseline):
            report_method(f"{name}: extract", partial(extract, method), crops, 600)
        elif method.reads() == "images":
            report_method(f"{name}: fit and score", partial(fit_and_score, method), scans, 40)
        elif isinstance(method, harness.Model):
            short = method.model_copy(update={"epochs": 1})
            report_method(
                f"{name}: fit one epoch and score", partial(fit_and_score, short), crops, 600
            )


def classifier() -> None:
    x, labels = simulated_features(100 * FEW, FEATURES)
    groups, rng = np.arange(len(x)) // 12 % GROUPS, np.random.default_rng

    def fit(count: int) -> Callable[[], dict[str, object]]:
        train = harness.Training.of(x[:count, None], labels[:count], groups[:count])
        return lambda: fit_svm(x[:count], train, True, rng(0), harness.Context().log)

    def select(count: int) -> Callable[[], object]:
        given = x[:count], labels[:count], groups[:count]
        return lambda: Fusion(*given, "trace", None, rng(0)).select(222)

    fitted = fit(FEW)()
    report("selection by fusion", select)
    report("SVM: tune and fit, exact", fit)
    report("SVM: tune and fit, from exact to approximate", fit, 10 * FEW, rounds=1)
    report("SVM: score with one model", lambda count: partial(svm.score, fitted, x[-count:]))
    report(
        f"SVM: score {FEW:,} with a model of that many",
        lambda count: partial(svm.score, fit(count)(), x[-FEW:]),
    )


if __name__ == "__main__":
    print(
        "| Work | Samples | Time | With ten times as many | Growth |\n" + "|---" * 5 + "|",
        flush=True,
    )
    # A worker's settings, which take effect only in a new process.
    os.environ |= KEEP_FREED | dict.fromkeys(THREAD_SETTINGS, "1")
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        for part in (methods, classifier):
            pool.submit(part).result()
