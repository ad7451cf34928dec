import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage, stats

import harness
from harness_plugins.baselines.sensor.median import add_residual, column_moments, median_3x3
from harness_plugins.baselines.sensor.readings import read
from harness_plugins.baselines.sensor.spread import overall_spread, spread
from harness_plugins.baselines.sensor.wavelet import noise_residual

images = arrays(
    st.sampled_from([np.uint8, np.uint16]), array_shapes(min_dims=2, max_dims=2, max_side=90)
)


@given(images)
def test_the_median_network_agrees_with_scipy(image):
    expected = ndimage.median_filter(image, 3, mode="nearest")
    np.testing.assert_array_equal(median_3x3(image), expected, strict=True)
    total = np.ones(image.shape, np.float32)
    add_residual(total, image, 4.0, 8.0)
    np.testing.assert_array_equal(total, 1 + np.clip((image - expected.astype(float)) / 4, -8, 8))


@given(images)
def test_column_moments_agree_with_scipy(image):
    median = ndimage.median_filter(image, (1, 5), mode="nearest").astype(float)
    residual = np.clip(image - median, -20, 20)
    expected = np.mean([residual, residual**2, median], axis=1)
    np.testing.assert_allclose(column_moments(image, 20.0), expected)


def test_pixel_readings_are_exact_up_to_the_border():
    pixels = np.random.default_rng(0).integers(0, 65536, (2, 11, 13), np.uint16)
    rows, columns = np.indices((11, 13)).reshape(2, -1)
    readings = read(harness.Samples.of(pixels), rows, columns)
    median = ndimage.median_filter(pixels, (1, 3, 3)).astype(float)
    np.testing.assert_array_equal(readings.intensity, median.reshape(2, -1))
    np.testing.assert_array_equal(readings.residual, (pixels - median).reshape(2, -1))


def test_spread_is_the_standard_deviation_and_ignores_outliers():
    values = 3 * stats.norm.ppf(np.linspace(0, 1, 20_001)[1:-1])
    assert spread(values, 0.5) == pytest.approx(3, rel=0.002)
    assert spread(values.round(), 0.5) == pytest.approx(3, rel=0.02)
    values[::50] = 60_000
    assert spread(values, 0.5) == pytest.approx(3, rel=0.06)
    assert spread(np.zeros(9), 0.5) == 0.5


def plain_noise(image, levels, sigma):
    smooth, *details = pywt.wavedec2(image.astype(float), "db4", level=levels)
    variance = (sigma * overall_spread(details[-1][2], 0.5)) ** 2

    def wiener(band):
        energy = np.min([ndimage.uniform_filter(band**2, side) for side in (3, 5, 7, 9)], axis=0)
        return band * variance / (np.maximum(energy - variance, 0) + variance)

    noise = pywt.waverec2([0 * smooth, *(tuple(map(wiener, d)) for d in details)], "db4")
    return noise[: image.shape[0], : image.shape[1]]


@pytest.mark.parametrize(("shape", "levels"), [((131, 150), 4), ((16, 17), 1), ((64, 57), 3)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_the_noise_residual_agrees_with_pywavelets_and_scipy(shape, levels, dtype):
    rng = np.random.default_rng(1)
    scene = np.where(ndimage.gaussian_filter(rng.normal(size=shape), 3) > 0, 0.7, 0.2)
    image = (rng.normal(scene, 0.01) * np.iinfo(dtype).max).astype(dtype)
    expected = plain_noise(image, levels, 2)
    np.testing.assert_allclose(
        noise_residual(image, levels, 2), expected, atol=expected.std() / 1e3
    )
