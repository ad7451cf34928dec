"""`prnu` beside the wavelet method as one would write it with PyWavelets and scipy.

The plain side takes its reference images as they are, where `prnu` also checks for turned ones.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pywt
from scipy import fft, ndimage

import harness
from benchmarks.rows import Row, real_data, timed
from harness_plugins.baselines.prnu import Prnu
from harness_plugins.baselines.sensor.noise import LEAST_NOISE
from harness_plugins.baselines.sensor.pce import critical_value, discounted
from harness_plugins.baselines.sensor.spread import overall_spread
from harness_plugins.baselines.sensor.wavelet import noise_residual
from harness_plugins.datasets.fields import clouds, digitise, white_noise

PLAIN_CODE = "PyWavelets and scipy, in float32"
METHOD = Prnu()
TARGET = 4
FULL_SIZE = (3072, 4096)


def plain_wiener(values: np.ndarray, variance: float) -> np.ndarray:
    squares = np.abs(values) ** 2
    energy = np.minimum.reduce([ndimage.uniform_filter(squares, side) for side in (3, 5, 7, 9)])
    return values * (variance / np.maximum(energy, variance))


def plain_residual(image: np.ndarray) -> np.ndarray:
    """The noise level is estimated as in `prnu`, so that both sides compute the same residual."""
    smooth, *details = pywt.wavedec2(image.astype(np.float32), "db4", level=METHOD.levels)
    variance = (METHOD.sigma * overall_spread(details[-1][2], LEAST_NOISE)) ** 2
    details = [tuple(plain_wiener(band, variance) for band in level) for level in details]
    noise = pywt.waverec2([np.zeros_like(smooth), *details], "db4")
    return noise[: image.shape[0], : image.shape[1]]


def plain_noise(image: np.ndarray) -> np.ndarray:
    noise = plain_residual(image)
    noise -= noise.mean(axis=0)
    noise -= noise.mean(axis=1, keepdims=True)
    return noise


def plain_fingerprint(images: np.ndarray) -> np.ndarray:
    """The maximum-likelihood estimate, without row and column means and periodic patterns."""
    total, weights = np.zeros((2, *images.shape[1:]), np.float32)
    for image in images:
        intensity = image.astype(np.float32)
        total += plain_noise(image) * intensity
        weights += intensity * intensity
    total /= weights + 1
    total -= total.mean(axis=0)
    total -= total.mean(axis=1, keepdims=True)
    spectrum = plain_wiener(fft.rfft2(total, norm="ortho"), float(total.var()))
    return fft.irfft2(spectrum, total.shape, norm="ortho")


def plain_scores(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    """PCE from the cross-correlation at each turn that fits. Every spectrum is computed once."""
    size = train.shape[1:]
    spectra = [fft.rfft2(plain_fingerprint(train[labels == each])) for each in np.unique(labels)]
    scores = []
    for image in test:
        noise, found, tried = plain_noise(image) * image, [], 0
        for turned in (np.rot90(noise, turns) for turns in range(4)):
            rows, columns = np.subtract(size, turned.shape) + 1
            if min(rows, columns) > 0:
                spectrum = fft.rfft2(turned, size).conj()
                surfaces = (fft.irfft2(each * spectrum, size) for each in spectra)
                found.append([s[:rows, :columns].max() / np.sqrt(np.mean(s * s)) for s in surfaces])
                tried += rows * columns
        scores.append([discounted(root * abs(root), tried) for root in np.max(found, axis=0)])
    return np.array(scores)


def our_scores(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    """With nothing cached, so each side computes each image's residual once."""
    context = harness.Context()
    fitted = METHOD.fit(harness.Training.of(train, labels), context)
    return METHOD.score(fitted, harness.Samples.of(test), context)


def scores_row(work: str, sides: Sequence[np.ndarray], truth: np.ndarray, rounds: int) -> Row:
    plain, expected = timed(lambda: plain_scores(*sides), rounds)
    ours, scores = timed(lambda: our_scores(*sides), rounds)
    right = truth[:, None] == np.arange(scores.shape[1])
    threshold = critical_value(METHOD.false_alarm, scores.shape[1])
    named = all(np.array_equal(each > threshold, right) for each in (scores, expected))
    # `prnu` weights each block by its noise, and takes the more cautious of two energies.
    ratio = np.median(scores[right] / expected[right])
    return Row(f"{work}, one core", PLAIN_CODE, plain, ours, TARGET, named and 0.5 < ratio < 2)


def cameras_row(folder: Path) -> Row:
    paths = sorted(folder.glob("*/*"))
    images = np.stack([harness.read_image(path) for path in paths])
    _, labels = np.unique([path.parent.name for path in paths], return_inverse=True)
    tested = np.arange(len(paths)) % 5 == 0
    work = f"prnu fit and score, one fold of `cameras`, {len(paths)} real images"
    return scores_row(work, (images[~tested], labels[~tested], images[tested]), labels[tested], 3)


def simulated_photographs(cameras: Sequence[int], size: tuple[int, int], flats: int) -> np.ndarray:
    """One from each of these cameras: first flat fields, then a scene with sharp edges."""
    rng = np.random.default_rng(0)
    flat = 110 + 25 * clouds(rng, size, 300)
    scenes = [flat] * flats + [flat + 40 * (clouds(rng, size, 60) > 0)] * (len(cameras) - flats)
    gains = {camera: 1 + 0.002 * white_noise(rng, size) for camera in set(cameras)}
    exposed = (scene * gains[camera] for scene, camera in zip(scenes, cameras, strict=True))
    return np.stack([digitise(each + 2 * white_noise(rng, size)) for each in exposed])


def rows() -> Iterator[Row]:
    small = simulated_photographs([0, 0, 0], (256, 256), flats=2)
    for scores in (plain_scores, our_scores):
        scores(small[:2], np.zeros(2, int), small[2:, 9:, 9:])
    if folder := real_data():
        yield cameras_row(folder / "cameras")

    labels = np.arange(12) % 2
    images = simulated_photographs(labels.tolist(), FULL_SIZE, flats=10)
    work = "prnu, simulated 12.6 MP photographs: enrol 2 cameras from 5 each, and test 2"
    for kind, test in (("whole ones", images[10:]), ("crops", images[10:, 301:2801, 207:3707])):
        yield scores_row(f"{work} {kind}", (images[:10], labels[:10], test), labels[10:], 1)

    [photograph] = simulated_photographs([0], (4000, 6000), flats=0)
    plain, expected = timed(lambda: plain_residual(photograph))
    ours, noise = timed(
        lambda: noise_residual(photograph, METHOD.levels, METHOD.sigma, LEAST_NOISE)
    )
    agrees = np.allclose(noise, expected, rtol=0, atol=expected.std() / 1000)
    work = "prnu residual of a simulated 6000x4000 photograph, one core"
    yield Row(work, PLAIN_CODE, plain, ours, TARGET, agrees)
