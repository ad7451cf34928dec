"""What both simulators promise."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.stats import kruskal, kstest

from harness_plugins.datasets.fields import white_noise
from harness_plugins.datasets.sim_ageing import SimAgeing
from harness_plugins.datasets.sim_printers import SimPrinters

AGEING = SimAgeing(people=30, scans=1, height=96, width=80, defects=0, pattern=0, stripes=0)
PRINTERS = SimPrinters(
    printers=3, pages=20, height=128, width=128, banding=0, halftone=0, spread=0, edge_noise=0
)
CROPS = PRINTERS.model_copy(update={"crops": 1})
SMALL = [SimAgeing(people=2, height=100, width=70), SimPrinters(printers=2, pages=2, crops=2)]


def render(dataset):
    return np.stack([dataset.render(record) for record in dataset.records()])


def classes_differ(dataset):
    """By any of some plain statistics, at the 0.1% level each."""
    images, labels = render(dataset).astype(float), np.array([r.label for r in dataset.records()])
    statistics = [
        images.mean((1, 2)),
        images.std((1, 2)),
        np.abs(np.diff(images, axis=1)).mean((1, 2)),
        np.abs(np.diff(images, axis=2)).mean((1, 2)),
        np.diff(images.mean(2)).std(1),
        np.diff(images.mean(1)).std(1),
        (np.diff(images[0, :16]) * np.diff(images[:, :16])).mean((1, 2)),
    ]
    tests = [kruskal(*(each[labels == label] for label in set(labels))) for each in statistics]
    return min(test.pvalue for test in tests) < 0.001


@pytest.mark.parametrize("dataset", [AGEING, PRINTERS, CROPS], ids=["hands", "pages", "crops"])
def test_without_a_cause_the_classes_are_alike(dataset):
    assert not classes_differ(dataset)


@pytest.mark.parametrize(
    ("dataset", "cause"),
    [(PRINTERS, cause) for cause in ("banding", "halftone")]
    + [(CROPS, cause) for cause in ("spread", "edge_noise")],
    ids=lambda value: value if isinstance(value, str) else value.name,
)
def test_each_cause_alone_sets_the_printers_apart(dataset, cause):
    default = type(dataset).model_fields[cause].default
    assert classes_differ(dataset.model_copy(update={cause: default}))


@pytest.mark.parametrize("dataset", SMALL, ids=lambda dataset: dataset.name)
def test_pixels_follow_from_the_parameters_in_any_order_and_thread(dataset):
    images = render(dataset)
    with ThreadPoolExecutor(4) as pool:
        again = list(pool.map(dataset.model_copy().render, dataset.records()[::-1]))
    np.testing.assert_array_equal(again[::-1], images)
    others = render(dataset.model_copy(update={"seed": 1}))
    assert len({image.tobytes() for image in [*images, *others]}) == 2 * len(images)


@pytest.mark.parametrize("dataset", SMALL, ids=lambda dataset: dataset.name)
def test_names_lay_out_a_folder_dataset_whose_groups_span_the_classes(dataset):
    records = dataset.records()
    assert len({record.name for record in records}) == len(records) == 8
    assert all(r.name.split("/")[:2] == [r.label, r.group] and r.path is None for r in records)
    assert len({(record.label, record.group) for record in records}) == 4


def test_the_looked_up_noise_is_standard_normal_and_white():
    noise = white_noise(np.random.default_rng(0), (301, 203))
    assert kstest(noise.ravel(), "norm").pvalue > 0.01
    assert abs((noise[:, 1:] * noise[:, :-1]).mean()) < 0.015
