import numpy as np
import pytest
from PIL import Image

import harness
from harness_plugins.baselines.prnu import Prnu
from harness_plugins.baselines.sensor.wavelet import noise_residual
from support.sensor import at_chance, fit, hits, score, simulated

CAMERA, EACH = np.arange(60) // 10, np.arange(60)


@pytest.fixture(scope="module")
def cameras(real_data):
    files = sorted((real_data / "cameras").glob("*/*.png"))
    return np.stack([harness.read_image(file) for file in files])


def test_it_names_real_cameras(cameras):
    assert hits(Prnu(), cameras, CAMERA, EACH) >= 59


def test_it_names_real_cameras_at_equal_brightness_and_contrast(cameras):
    alike = [(128 + 8 * (image - image.mean()) / image.std()).clip(0, 255) for image in cameras]
    assert hits(Prnu(), np.rint(alike).astype(np.uint8), CAMERA, EACH) >= 59


def test_it_is_at_chance_once_fine_traces_are_erased(cameras):
    erased = np.stack(
        [Image.fromarray(image).reduce(32).resize((768, 768), Image.BILINEAR) for image in cameras]
    )
    fitted, _ = fit(Prnu(), cameras[::2], CAMERA[::2])
    assert at_chance((score(Prnu(), fitted, erased[1::2]).argmax(1) == CAMERA[1::2]).sum(), 30, 6)
    assert at_chance(hits(Prnu(), erased, CAMERA, EACH), 60, 6)


@pytest.mark.parametrize("sensor", ["area", "line"])
@pytest.mark.parametrize("cause", [{}, {"bias": 1}])
def test_it_reads_neither_a_simulated_scene_nor_its_brightness(sensor, cause):
    pixels, labels, groups, _ = simulated(defects=0, **cause)
    assert at_chance(hits(Prnu(sensor=sensor), pixels, labels, groups), 60, 2)


def test_line_finds_a_faint_column_pattern_wherever_the_scan_starts():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(3), 10)
    columns = rng.normal(0, 0.3, (3, 1, 120))[labels]
    pixels = rng.normal(100 + columns, 3, (30, 201, 120)).round().astype(np.uint8)
    assert hits(Prnu(sensor="line"), pixels, labels, np.arange(30)) == 30
    assert at_chance(hits(Prnu(), pixels, labels, np.arange(30)), 30, 3)


def test_without_pce_scores_are_the_correlations_of_unrounded_residuals():
    rng = np.random.default_rng(1)
    labels = np.repeat([0, 1], 5)
    pixels = rng.normal(rng.normal(9000, 40, (2, 101, 90))[labels], 100).astype(np.uint16)
    noises = np.array([noise_residual(image, 4, 2).ravel() for image in pixels])
    expected = np.corrcoef(noises[[0, 9]], [noises[1:5].sum(0), noises[5:9].sum(0)])[:2, 2:]
    method = Prnu(pce=False, clean=False)
    fitted, _ = fit(method, pixels[1:9], labels[1:9])
    np.testing.assert_allclose(score(method, fitted, pixels[[0, 9]]), expected, atol=0.01)
    assert expected.diagonal().min() > 0.2


def test_clean_drops_a_periodic_pattern_that_two_sensors_share():
    rng = np.random.default_rng(2)
    blocks = np.tile(rng.normal(0, 1, (8, 8)), (16, 16))
    pixels = rng.normal(100 + blocks, 2, (12, 128, 128)).round().astype(np.uint8)
    raw, clean = (
        score(method, fit(method, pixels[:10], np.arange(10) % 2)[0], pixels[10:])
        for method in (Prnu(clean=False), Prnu())
    )
    assert clean.max() < 10 < 100 < raw.min()


def test_a_pattern_between_the_channels_is_found_in_colour_alone():
    rng = np.random.default_rng(3)
    labels, luma = np.arange(12) % 2, np.array([0.299, 0.587, 0.114])
    marks = rng.normal(0, 1, (2, 1, 64, 64)) * np.array([0.587, -0.299, 0])[:, None, None]
    colour = rng.normal(120 + 2 * marks[labels], 2).round().astype(np.uint8)
    grey = np.einsum("c,icyx->iyx", luma, colour).round().astype(np.uint8)
    for pixels, expected in ((colour[:, None], [[1, 0], [0, 1]]), (grey, 0)):
        fitted, _ = fit(Prnu(), pixels[:10], labels[:10])
        passed = score(Prnu(), fitted, pixels[10:]) > Prnu().own_threshold(fitted, None)
        np.testing.assert_array_equal(passed, expected)


@pytest.mark.parametrize(
    "method", [Prnu(sensor="line"), Prnu(clean=False), Prnu(pce=False)], ids=repr
)
def test_without_a_threshold_one_device_is_refused(method):
    with pytest.raises(harness.Inapplicable, match="enrol at least two"):
        method.cost(harness.Workload(10, 0, 10, slots=1, height=64, width=64, classes=1))
