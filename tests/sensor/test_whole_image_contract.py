import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import harness
from harness_plugins.baselines.defect_count import DefectCount
from harness_plugins.baselines.defect_likelihood import DefectLikelihood
from harness_plugins.baselines.prnu import Prnu
from support.sensor import fit, score, simulated

pytestmark = [
    pytest.mark.filterwarnings("error::RuntimeWarning"),
    pytest.mark.parametrize(
        "method",
        [DefectCount(), DefectLikelihood(), Prnu(), Prnu(pce=False), Prnu(sensor="line")],
        ids=repr,
    ),
]


@pytest.fixture(scope="module")
def scans():
    return simulated(people=6, scans=1, periods=3, pattern=1, height=141, width=120)[:2]


def test_a_score_is_the_same_alone_and_after_saving_without_pickle(method, scans, tmp_path):
    pixels, labels = scans
    fitted, _ = fit(method, pixels, labels)
    np.savez(tmp_path / "model.npz", **method.dump(fitted))
    with np.load(tmp_path / "model.npz") as saved:
        alone = [score(method, dict(saved), image[None])[0] for image in pixels]
    np.testing.assert_array_equal(alone, score(method, fitted, pixels))
    assert (np.argmax(alone, axis=1) == labels).all()


@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize("value", [0, 255])
def test_blank_images_score_all_classes_alike(method, ordered, value):
    pixels = np.full((5, 16, 17), value, np.uint8)
    fitted, _ = fit(method, pixels, [0, 0, 1, 1, 2], ordered)
    np.testing.assert_array_equal(score(method, fitted, pixels), np.zeros((5, 3)))


def test_tiny_images_are_refused(method):
    workload = harness.Workload(40, 10, 40, slots=1, height=8, width=300, classes=2)
    with pytest.raises(harness.Inapplicable, match="300x8"):
        method.cost(workload)
    assert method.cost(replace(workload, height=16)).seconds > 0


@pytest.mark.acceptance
def test_memory_does_not_grow_with_the_number_of_images(method):
    image = np.random.default_rng(0).integers(90, 110, (2100, 2100), np.uint8)
    fit(method, np.stack([image[:32, :32]] * 4), [0, 0, 1, 1])
    peaks = []
    for count in (8, 24):
        tracemalloc.start()
        fit(method, np.broadcast_to(image, (count, *image.shape)), np.arange(count) % 2)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + image.nbytes
    assert peaks[1] < method.cost(harness.Workload(24, 0, 24, 1, *image.shape, 2)).memory
