"""Every built-in keeps the contract, and each check catches a plugin that breaks it."""

import os

import numpy as np
import pytest

import harness
from harness.registry.registry import Registry


def built_in_checks():
    for entry in Registry().entries.values():
        for check in harness.checks(entry.cls):
            first = dict(check.component) == dict(entry.cls(**entry.cls.variants[0]))
            slow = entry.kind == "model" or check.rule.__name__ == "saving"
            quick = not slow or (first and check.rule.__name__ == "saving")
            long = entry.cls.name in ("residual-cnn", "pretrained-cnn", "pretrained-features")
            quick &= not long and not (slow and check.in_colour)
            yield pytest.param(check, id=str(check), marks=[] if quick else pytest.mark.acceptance)


@pytest.mark.parametrize("check", list(built_in_checks()))
def test_a_built_in_passes(check):
    check.run()


def faulty_method(fault):
    class Faulty(harness.Method):
        name = "faulty"

        def fit(self, train, context):
            levels = train.samples.pixels().mean(axis=(1, 2, 3))
            means = np.array([levels[train.labels == c].mean() for c in range(train.classes)])
            if fault == "unseeded":
                means += np.random.default_rng().normal(size=3)
            return {
                "means": np.array([90, 110, 130]) if fault == "fixed rule" else means,
                "pid": os.getpid(),
            }

        def score(self, fitted, samples, context):
            pixels = samples.pixels()
            levels = pixels.mean(axis=(1, 2, 3))
            if fault == "batch statistics":
                levels += 110 - levels.mean()
            scores = -np.abs(levels[:, None] - fitted["means"])
            if fault == "blank patch":
                scores[pixels.std(axis=(1, 2, 3)) == 0] = np.nan
            if fault == "state in the process" and fitted["pid"] != os.getpid():
                scores *= 0
            if fault == "order of the batch":
                return np.eye(3)[np.arange(len(samples)) * 3 // len(samples)]
            return scores[:, 0] if fault == "shape" else scores

    return Faulty


def faulty_patcher(fault):
    class Faulty(harness.Patcher):
        name = "faulty"

        def locate(self, image, rng):
            top = np.random.default_rng().integers(50) if fault == "unseeded" else 0
            left = image.shape[1] - 31 if fault == "outside" else 0
            slots = 1 + (fault == "slots" and image.shape[0] > 1000)
            return harness.Layout([[(top, left)] * slots], 32)

    return Faulty


def faulty_dataset(fault):
    class Faulty(harness.Dataset):
        name = "faulty"

        def records(self):
            return [harness.Record(name, "same" if fault == "one class" else name) for name in "ab"]

        def render(self, record):
            noise = np.random.default_rng(None if fault == "unseeded" else 0).random((9, 9))
            return noise if fault == "floats" else (255 * noise).astype(np.uint8)

    return Faulty


@pytest.mark.parametrize(
    ("make", "fault", "rule", "advice"),
    [
        (faulty_method, "shape", "scores", "a row a sample"),
        (faulty_method, "blank patch", "scores", "guard its divisions"),
        (faulty_method, "unseeded", "seed", "context.seed"),
        (faulty_method, "batch statistics", "batch", "each sample on its own"),
        (faulty_method, "state in the process", "saving", "return from fit"),
        (faulty_method, "order of the batch", "chance", "place in the batch"),
        (faulty_method, "fixed rule", "chance", "train.labels"),
        (faulty_patcher, "outside", "inside", "keep top within"),
        (faulty_patcher, "slots", "inside", "vary the number of samples"),
        (faulty_patcher, "unseeded", "seed", "the rng"),
        (faulty_dataset, "one class", "records", "two classes"),
        (faulty_dataset, "floats", "pixels", "uint8 or uint16"),
        (faulty_dataset, "unseeded", "pixels", "seed render"),
    ],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_a_fault_is_caught_by_its_check_with_a_remedy(make, fault, rule, advice):
    def check(of):
        return next(each for each in harness.checks(make(of)) if each.rule.__name__ == rule)

    check(None).run()
    with pytest.raises(AssertionError, match=advice):
        check(fault).run()
