"""The search for defective pixels, on simulated scans of the dating study's size."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import ndimage

import harness
from benchmarks.rows import Row, timed
from harness_plugins.baselines.defect_count import DefectCount
from harness_plugins.baselines.sensor.median import median_3x3
from harness_plugins.datasets.sim_ageing import SimAgeing

LABELS = np.repeat([0, 1], 3)


def plain_search(scans: np.ndarray) -> set[tuple[int, int]]:
    """Pixels that exceed their median by six robust deviations in every later scan."""
    votes = np.zeros((2, *scans.shape[1:]), np.uint8)
    for scan, label in zip(scans, LABELS, strict=True):
        residual = scan.astype(np.int16) - ndimage.median_filter(scan, 3)
        votes[label] += residual > 6 * 1.4826 * np.median(np.abs(residual[::16]))
    return {(row, column) for row, column in np.argwhere(votes[1] == 3).tolist()}


def our_search(scans: np.ndarray) -> set[tuple[int, int]]:
    """A whole fit with nothing cached, which also seeks columns and dates what it finds."""
    context = harness.Context()
    DefectCount().fit(replace(harness.Training.of(scans, LABELS), ordered=True), context)
    table = context.log.tables["defects"]
    return {place for place in zip(table["row"], table["column"], strict=True) if place[0] >= 0}


def rows() -> Iterator[Row]:
    scanner = SimAgeing(people=3, scans=1, height=5850, width=4250)
    scans = np.stack([scanner.render(record) for record in scanner.records()])
    our_search(scans[:, :64, :64])

    plain, expected = timed(lambda: ndimage.median_filter(scans[0], 3), rounds=1)
    ours, median = timed(lambda: median_3x3(scans[0]))
    agrees = np.array_equal(median, expected)
    yield Row("3x3 median, 4250x5850", "scipy's median filter", plain, ours, 10, agrees)

    plain, voted = timed(lambda: plain_search(scans), rounds=1)
    ours, found = timed(lambda: our_search(scans))
    planted = {(defect.row, defect.column) for defect in scanner.planted() if defect.row >= 0}
    work, agrees = "defect search, 6 scans of 4250x5850", voted == found == planted
    yield Row(work, "scipy's median filter and a vote", plain, ours, 10, agrees)
