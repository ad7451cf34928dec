"""The contract of a model or a baseline, tried on small simulated patches."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.commands.authoring.rule import CheckFailed, require
from harness.core.errors import Inapplicable
from harness.core.method import Context, Method, Training, Workload
from harness.core.samples import Samples
from harness.evaluation.fold import fit_method, score_samples
from harness.registry.shipping import Shipped
from harness.store.cache import Cache
from harness.store.models import State, load_state, save_state
from harness.workers.process import Worker
from harness.workers.task import Fault, Place, Task

CLASSES, TRAIN, TEST = 3, 48, 90
SIDES = (32, 48, 64, 128, 256)


def scores(method: Method, channels: int = 1) -> None:
    """Valid shapes and finite scores, also for blank, saturated and 16-bit patches."""
    pixels, labels = _toy(method, channels, TRAIN, 0)
    flat = np.stack([np.zeros_like(pixels[0]), np.full_like(pixels[0], 255)])
    for scale in (np.uint8(1), np.uint16(257)):
        fitted = _fit(method, pixels * scale, labels)
        _score(method, fitted, np.concatenate([_toy(method, channels, 6, 1)[0], flat]) * scale)


def seed(method: Method, channels: int = 1) -> None:
    """The same seed gives the same result."""
    train, (test, _) = _toy(method, channels, TRAIN, 0), _toy(method, channels, 12, 1)
    first, second = (_score(method, _fit(method, *train), test) for _ in range(2))
    require(
        np.array_equal(first, second),
        "Two fits with the same seed gave different scores",
        "draw all randomness from context.seed, as in np.random.default_rng(context.seed)",
    )


def batch(method: Method, channels: int = 1) -> None:
    """A sample's score does not depend on the rest of its batch."""
    fitted = _fit(method, *_toy(method, channels, TRAIN, 0))
    test, _ = _toy(method, channels, 12, 1)
    together = _score(method, fitted, test)
    alone = np.concatenate([_score(method, fitted, test[[i]]) for i in range(len(test))])
    require(
        _close(together, alone) and _close(together, _score(method, fitted, test[::-1])[::-1]),
        "A sample's score changes with the other samples in its batch, which leaks test data",
        "learn every statistic in fit, and treat each sample on its own in score and extract",
    )


def saving(method: Method, channels: int = 1) -> None:
    """It gives the same scores after being saved, and loaded in a new process."""
    fitted = _fit(method, *_toy(method, channels, TRAIN, 0))
    test, _ = _toy(method, channels, 12, 1)
    fix = "return from fit everything that score needs, best as a dict of arrays"
    with tempfile.TemporaryDirectory() as folder:
        try:
            state = save_state(Path(folder), method.dump(fitted))
        except Exception as error:
            raise CheckFailed(f"It cannot be saved: {error!r}. Fix: {fix}.") from error
        worker = Worker(1, None)
        try:
            task = Task(_reload, (Shipped.of(method), Path(folder), state, test))
            again = worker.run(task, Place(Cache(Path(folder))))
        finally:
            worker.close()
    require(not isinstance(again, Fault), f"Loading failed: {getattr(again, 'error', '')}", fix)
    require(_close(_score(method, fitted, test), again), "Its scores change after loading", fix)


def chance(method: Method, channels: int = 1) -> None:
    """It is at chance on shuffled labels, and its answers follow the labels that it was given."""
    from scipy.stats import binom

    low, high = binom.interval(0.99, TEST, 1 / CLASSES)

    def hits(draw: int, *, shuffled: bool) -> int:
        train, taught = _toy(method, channels, TRAIN, draw)
        test, truth = _toy(method, channels, TEST, draw + 1)
        if shuffled:
            rng = np.random.default_rng(draw)
            train, test = rng.permutation(train), rng.permutation(test)
        fitted = _fit(method, train, taught if shuffled else (taught + 1) % CLASSES)
        return int((_score(method, fitted, test).argmax(axis=1) == truth).sum())

    # A second draw keeps one unlucky case in a hundred from failing an honest method.
    require(
        any(low <= hits(draw, shuffled=True) <= high for draw in (2, 4)),
        "It is not at chance when labels have nothing to do with the pixels",
        "use nothing but a sample's own pixels and positions in score, not its place in the batch",
    )
    require(
        any(hits(draw, shuffled=False) <= high for draw in (2, 4)),
        "It names the true classes after being trained on wrong ones",
        "learn which class is which from train.labels in fit, rather than from a fixed rule",
    )


CHECKS: list[Callable[..., None]] = [scores, seed, batch, saving, chance]


def _toy(method: Method, channels: int, count: int, draw: int) -> tuple[np.ndarray, np.ndarray]:
    """Class by class. They differ in brightness, noise, a fixed pattern and hot pixels."""
    slots = 2 if method.reads() == "slots" else 1
    side = _side(method, slots, channels)
    labels = np.arange(count) * CLASSES // count
    rng, fixed = np.random.default_rng(draw), np.random.default_rng(99)
    marks = fixed.normal(0, 2, (CLASSES, slots, side, side))
    marks += 60 * (fixed.random(marks.shape) < 0.003).cumsum(axis=0)
    level = labels[:, None, None, None]
    noise = rng.normal(0, 2.0 + level, (count, slots, side, side))
    pixels = 90 + 20 * level + marks[labels] + noise
    if channels == 3:
        pixels = pixels[:, :, None] + rng.normal(0, 1, (count, slots, 3, side, side))
    return pixels.clip(0, 255).astype(np.uint8), labels


def _side(method: Method, slots: int, channels: int) -> int:
    for side in SIDES:
        workload = Workload(TRAIN, TEST, TRAIN, slots, side, side, CLASSES, slots)
        try:
            method.cost(replace(workload, channels=channels))
        except Inapplicable as error:
            reason = error
        else:
            return side
    raise CheckFailed(f"It takes no patch of {SIDES} px: {reason}. Fix: accept one of these sizes.")


def _fit(method: Method, pixels: np.ndarray, labels: np.ndarray) -> Any:
    train = replace(Training.of(pixels, labels), classes=CLASSES)
    return fit_method(method, train, Context(seed=7))


def _score(method: Method, fitted: Any, pixels: np.ndarray) -> np.ndarray:
    return score_samples(method, fitted, Samples.of(pixels), Context(seed=7), CLASSES)


def _reload(argument: tuple[Shipped[Method], Path, State, np.ndarray], place: Place) -> np.ndarray:
    shipped, folder, state, test = argument
    method = shipped.load()
    return _score(method, method.restore(load_state(folder, state, type(method)), Context(7)), test)


def _close(first: np.ndarray, second: np.ndarray) -> bool:
    """Up to the rounding that another batch size or thread count brings."""
    return np.allclose(first, second, rtol=1e-3, atol=1e-3 * np.abs(first).max())
