"""A simulated study with every kind of result that the report draws."""

from dataclasses import replace

import numpy as np

from harness.core.method import Log
from harness.core.records import Failure
from harness.protocols.k_fold import KFold
from support.results import make_catalogue, make_result, part


def changed(result, **setup):
    return replace(result, setup=result.setup.model_copy(update=setup))


def failed(result, keep=0):
    failure = Failure(result.folds[keep].repeat, result.folds[keep].fold, "out of memory", "", 0.0)
    return replace(result, folds=result.folds[:keep], failures=(failure,))


def ungrouped(result):
    repeats = result.setup.protocol.repeats
    return changed(result, protocol=KFold(repeats=repeats, grouped=False).record())


def network(method, accuracy, **options):
    log = Log()
    for left in np.exp(-np.arange(15) * accuracy / 4):
        right = accuracy - (accuracy - 0.4) * left
        log.epoch(loss=left + 1 - accuracy, accuracy=right, val_accuracy=right - 0.03)
    result = make_result(method, accuracy, family="cnn", log=log, **options)
    slower = [replace(fold, fit_seconds=20 * fold.fit_seconds) for fold in result.folds]
    return replace(result, folds=tuple(slower))


def study(patchers=2, repeats=2):
    """Two datasets, with 2 x `patchers` + 4 configurations on one and 6 on the other."""
    defects, selected = Log(), Log()
    defects.table("defects", row=[-1, 40, 300], column=[120, 200, 33], onset=[1, 2, 1])
    selected.tally("selected_features", [f"lbp_{i}" for i in range(30)])
    on = {"catalogue": make_catalogue(("2007", "2010", "2012"), ordered=True), "repeats": repeats}
    ageing = [
        network(
            f"age-cnn:branches={mode}",
            top - 0.4 * i / patchers,
            patcher=f"line:count={i + 2}",
            **on,
        )
        for i in range(patchers)
        for mode, top in (("multi", 0.93), ("single", 0.8))
    ]
    ageing += [
        make_result("defect-count", 1.0, patcher="whole", log=defects, **on),
        make_result("lbp-svm", 0.7, **on),
        make_result("brightness", 0.35, family="control", **on),
        failed(make_result("glcm-svm", 0.6, **on), keep=3),
    ]
    on["catalogue"] = make_catalogue([f"printer-{i:02}" for i in range(12)])
    printers = [network(f"printer-cnn:depth={d}", 0.7 + 0.05 * d, **on) for d in (1, 2, 3)]
    printers += [
        make_result("texture-svm:select=fusion", 0.95, log=selected, **on),
        make_result("lbp-svm", 0.88, **on),
        make_result("brightness", 0.3, family="control", **on),
    ]
    return [changed(r, dataset=part("ageing")) for r in ageing] + [
        changed(r, dataset=part("printers")) for r in printers
    ]
