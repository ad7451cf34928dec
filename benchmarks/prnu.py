"""`prnu` beside the wavelet method as one would write it with PyWavelets and scipy."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pywt
from scipy import fft, ndimage

import harness
from benchmarks.rows import Row, real_data, timed
from harness_plugins.baselines.prnu import Prnu
from harness_plugins.baselines.sensor.spread import QUIETEST, overall_spread
from harness_plugins.baselines.sensor.wavelet import noise_residual
from harness_plugins.datasets.fields import clouds, digitise, white_noise

PLAIN_CODE = "PyWavelets and scipy, in float32"
METHOD = Prnu()
TARGET = 2


def plain_wiener(values: np.ndarray, variance: float) -> np.ndarray:
    squares = np.abs(values) ** 2
    energy = np.minimum.reduce([ndimage.uniform_filter(squares, side) for side in (3, 5, 7, 9)])
    return values * (variance / np.maximum(energy, variance))


def plain_residual(image: np.ndarray) -> np.ndarray:
    """The noise level is estimated as in `prnu`, so that both sides compute the same residual."""
    smooth, *details = pywt.wavedec2(image.astype(np.float32), "db4", level=METHOD.levels)
    variance = (METHOD.sigma * overall_spread(details[-1][2], QUIETEST)) ** 2
    details = [tuple(plain_wiener(band, variance) for band in level) for level in details]
    noise = pywt.waverec2([np.zeros_like(smooth), *details], "db4")
    return noise[: image.shape[0], : image.shape[1]]


def plain_noise(image: np.ndarray) -> np.ndarray:
    noise = plain_residual(image)
    noise -= noise.mean(axis=0)
    noise -= noise.mean(axis=1, keepdims=True)
    return noise / np.linalg.norm(noise)


def plain_scores(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    fingerprints = []
    for label in np.unique(labels):
        total = np.sum([plain_noise(image) for image in train[labels == label]], axis=0)
        spectrum = plain_wiener(fft.rfft2(total, norm="ortho"), float(total.var()))
        fingerprint = fft.irfft2(spectrum, total.shape, norm="ortho").ravel()
        fingerprints.append(fingerprint / np.linalg.norm(fingerprint))
    return np.array([plain_noise(image).ravel() for image in test]) @ np.transpose(fingerprints)


def our_scores(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    """With nothing cached, so each side computes each image's residual once."""
    context = harness.Context()
    fitted = METHOD.fit(harness.Training.of(train, labels), context)
    return METHOD.score(fitted, harness.Samples.of(test), context)


def cameras_row(folder: Path) -> Row:
    paths = sorted(folder.glob("*/*"))
    images = np.stack([harness.read_image(path) for path in paths])
    _, labels = np.unique([path.parent.name for path in paths], return_inverse=True)
    tested = np.arange(len(paths)) % 5 == 0
    sides = images[~tested], labels[~tested], images[tested]
    plain, expected = timed(lambda: plain_scores(*sides))
    ours, scores = timed(lambda: our_scores(*sides))
    same_cameras = np.array_equal(scores.argmax(axis=1), expected.argmax(axis=1))
    # `prnu` keeps four bits of each pixel's noise, which moves a correlation a little.
    agrees = same_cameras and np.allclose(scores, expected, rtol=0.05, atol=0.002)
    work = f"prnu fit and score, one fold of `cameras`, {len(paths)} real images, one core"
    return Row(work, PLAIN_CODE, plain, ours, TARGET, agrees)


def simulated_photograph(height: int, width: int) -> np.ndarray:
    """Shading, sharp edges and noise."""
    rng, shape = np.random.default_rng(0), (height, width)
    scene = 110 + 25 * clouds(rng, shape, 300) + 40 * (clouds(rng, shape, 60) > 0)
    return digitise(scene + 2 * white_noise(rng, shape))


def rows() -> Iterator[Row]:
    small = simulated_photograph(128, 128)
    plain_residual(small)
    noise_residual(small, METHOD.levels, METHOD.sigma)
    if folder := real_data():
        yield cameras_row(folder / "cameras")

    photograph = simulated_photograph(4000, 6000)
    plain, expected = timed(lambda: plain_residual(photograph))
    ours, noise = timed(lambda: noise_residual(photograph, METHOD.levels, METHOD.sigma))
    agrees = np.allclose(noise, expected, rtol=0, atol=expected.std() / 1000)
    work = "prnu residual of a simulated 6000x4000 photograph, one core"
    yield Row(work, PLAIN_CODE, plain, ours, TARGET, agrees)
