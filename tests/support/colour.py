"""Simulated colour images whose classes differ only between the channels."""

from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from harness.core.records import Result
from harness.planning.grid.request import Request
from harness.planning.planner import Planner
from harness.store.results import Store
from support.runs import save
from support.truths import InlinePool, rounded

LUMA = np.array([0.299, 0.587, 0.114])


def between_channels(rng, label, side):
    """(3, side, side). Every channel alone, and grey, has the same law in classes 0 and 1.

    The noise has one variance in every channel. In class 1 the red and the blue are correlated,
    and the red and the green so much the other way that it cancels in grey.
    """
    red_blue = 0.8 * label
    red_green = -red_blue * LUMA[2] / LUMA[1]
    covariance = 16 * np.array([[1, red_green, red_blue], [red_green, 1, 0], [red_blue, 0, 1]])
    noise = rng.multivariate_normal(np.zeros(3), covariance, (side, side), method="cholesky")
    scene = 200 * gaussian_filter(rng.standard_normal((side, side)), 6)
    return rounded(np.moveaxis(noise, -1, 0) + scene + rng.uniform(100, 150, (3, 1, 1)))


def write_colour(classes, folder="data"):
    """`classes` maps each label to a list of images, grey or (3, height, width)."""
    for label, images in classes.items():
        for group, image in enumerate(images):
            pixels = np.moveaxis(image, 0, -1) if image.ndim == 3 else image
            save(Path(folder, label, f"page{group}", f"{label}{group}.png"), pixels)
    return folder


def two_classes(count=6, side=48):
    rng = np.random.default_rng(0)
    return {
        name: [between_channels(rng, label, side) for _ in range(count)]
        for label, name in enumerate("ab")
    }


def planned(data, method, patcher="tiles:size=24", **options):
    """One configuration, planned in this process."""
    store = Store()
    options = {"folds": 3, "repeats": 1, "device": "cpu"} | options
    request = Request(data=[data], patcher=[patcher], method=[method], **options)
    return Planner(request, store, InlinePool(store.cache)).one()


def finished(configuration):
    tasks = [configuration.task(split) for split in configuration.splits]
    folds = tuple(fold for _, fold in InlinePool(Store().cache).run(tasks))
    return Result(configuration.setup, configuration.data.catalogue, folds)
