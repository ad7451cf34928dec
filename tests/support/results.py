"""Simulated results with a chosen accuracy, for testing what reads the store."""

import hashlib
import time

import numpy as np

from harness.core.method import Log
from harness.core.records import Catalogue, Fold, Part, Result, Setup
from harness.protocols.k_fold import KFold


def digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def make_catalogue(classes=("early", "late"), groups=20, ordered=False):
    labels = np.tile(np.arange(len(classes)), groups * 2)
    return Catalogue(
        digest=digest(classes, groups, ordered),
        names=np.array([f"{classes[y]}/{i}.png" for i, y in enumerate(labels)]),
        labels=labels,
        groups=np.arange(len(labels)) // (2 * len(classes)),
        classes=tuple(classes),
        group_names=tuple(f"p{g}" for g in range(groups)),
        ordered=ordered,
        preview=np.random.default_rng(0).integers(90, 160, (150, 100), np.uint8),
        preview_shape=(600, 400),
    )


def part(label):
    name, _, params = label.partition(":")
    return Part(label=label, name=name, params=dict(p.split("=") for p in params.split(",") if p))


def make_result(
    method, accuracy, *, patcher="tiles", family="baseline", catalogue=None, repeats=2, seed=0,
    code="", log=None,
):  # fmt: skip
    catalogue = catalogue or make_catalogue()
    identity = digest(method, patcher, seed, catalogue.digest)[:24]
    setup = Setup(
        key=digest(identity, code)[:24],
        identity=identity,
        dataset=part("toy"),
        patcher=part(patcher),
        method=part(method),
        family=family,
        dataset_digest=catalogue.digest,
        simulated=True,
        grouping="column 'group'",
        channel="grey",
        protocol=KFold(repeats=repeats).record(),
        seed=seed,
        device="cpu",
        precision="full",
        command=f"harness run --data toy --patcher {patcher} --method {method}",
        created=time.time(),
        boxes=[(0, 0, 128, 128, 0), (472, 272, 128, 128, 1)],
    )
    rng, k, folds = np.random.default_rng(int(setup.key, 16)), len(catalogue.classes), []
    for repeat in range(1, repeats + 1):
        side = np.random.default_rng([seed, repeat]).permutation(len(catalogue.group_names)) % 5
        for fold in range(1, 6):
            tested = np.flatnonzero(side[catalogue.groups] == fold - 1)
            wrong = rng.random(len(tested)) >= accuracy
            answers = (catalogue.labels[tested] + wrong * rng.integers(1, k, len(tested))) % k
            train = len(catalogue.labels) - len(tested)
            folds.append(
                Fold(
                    repeat=repeat,
                    fold=fold,
                    split=digest(catalogue.digest, seed, repeat, fold),
                    tested=tested,
                    scores=np.eye(k)[answers],
                    sample_accuracy=float(1 - wrong.mean()),
                    train_images=train,
                    train_samples=train,
                    test_samples=len(tested),
                    fit_seconds=float(rng.uniform(1, 2)),
                    score_seconds=0.1,
                    finished=time.time(),
                    log=log or Log(),
                    environment={"python": "3.11", "cpu": "simulated", "threads": "1"},
                )
            )
    return Result(setup, catalogue, tuple(folds))


def put_result(store, result):
    store.begin((result.setup, result.catalogue))
    for outcome in (*result.folds, *result.failures):
        store.put(result.setup.key, outcome)
