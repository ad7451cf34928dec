from dataclasses import replace

import numpy as np
import pytest

import harness
from harness_plugins.baselines.controls import Brightness, Majority


def test_majority_counts_images_not_patches():
    train = harness.Training.of(np.zeros((7, 2, 2), np.uint8), [0, 0, 0, 0, 1, 1, 1])
    train, context = replace(train, images=np.array([0, 0, 0, 0, 1, 2, 3])), harness.Context()
    scores = Majority().score(Majority().fit(train, context), train.samples[:2], context)
    assert scores.tolist() == [[0.25, 0.75]] * 2


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_brightness_is_the_mean_and_standard_deviation(dtype):
    top = np.iinfo(dtype).max
    patches = np.random.default_rng(0).integers(top, size=(4, 300, 301), dtype=dtype)
    patches[0], patches[1], patches[2] = 0, top, top - patches[2] % 2
    expected = np.stack([patches.mean(axis=(1, 2)), patches.std(axis=(1, 2))], axis=1)
    np.testing.assert_allclose(Brightness().extract(patches), expected, rtol=1e-5)


def test_brightness_alone_names_the_real_cameras(real_data):
    paths = sorted((real_data / "cameras").glob("*/*"))
    pixels = np.array([harness.read_image(path) for path in paths])
    labels = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    method, context, right = Brightness(), harness.Context(), 0
    for fold in range(5):
        test = np.arange(len(paths)) % 5 == fold
        fitted = method.fit(harness.Training.of(pixels[~test], labels[~test]), context)
        scores = method.score(fitted, harness.Samples.of(pixels[test]), context)
        right += np.count_nonzero(scores.argmax(axis=1) == labels[test])
    assert right >= 57
