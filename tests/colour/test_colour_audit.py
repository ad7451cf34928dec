"""The audit of a method in colour, on images whose right verdict is known."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

import harness
from support.colour import LUMA, write_colour
from support.runs import rows
from support.truths import audited, rounded

pytestmark = pytest.mark.usefixtures("workdir")


def grey_of(image):
    return np.tensordot(LUMA, image, 1)


def cast(image):
    """Another white balance, which grey does not show."""
    tinted = image * np.reshape([1.08, 1, 0.85], (3, 1, 1))
    return rounded(tinted - grey_of(tinted) + grey_of(image))


def desaturated(image):
    return rounded((image + grey_of(image)) / 2)


def subsampled(image):
    stream = io.BytesIO()
    Image.fromarray(np.moveaxis(image, 0, -1)).save(stream, "JPEG", quality=100, subsampling=2)
    return np.moveaxis(np.asarray(Image.open(stream)), -1, 0)


def scene(rng, side=96):
    smooth = 250 * gaussian_filter(rng.standard_normal((4, side, side)), (0, 4, 4))
    return 120 + smooth[0] + smooth[1:] / 3 + rng.normal(0, 2, (3, side, side))


class Moments(harness.FeatureBaseline):
    name = "moments"
    uses_colour = True

    def extract(self, patches):
        steps = np.abs(np.diff(patches.astype(float)))
        return np.column_stack([patches.mean(axis=(1, 2)), steps.mean(axis=(1, 2))])


@pytest.mark.parametrize(
    ("process", "shortcut"),
    [
        (cast, "colour-balance"),
        pytest.param(subsampled, "colour-detail", marks=pytest.mark.acceptance),
    ],
)
def test_processing_that_only_colour_shows_fails(process, shortcut):
    rng = np.random.default_rng(0)
    scenes = [rounded(scene(rng)) for _ in range(15)]
    data = write_colour({"a": scenes, "b": [process(each) for each in scenes]})
    verdicts = audited(data, Moments(tune=False), "tiles:size=48", channel="colour")
    assert verdicts["permutation"].passed is True
    assert verdicts[shortcut].passed is False
    assert verdicts["overall"].passed is False


@pytest.mark.acceptance
@pytest.mark.parametrize("process", [cast, desaturated, subsampled])
def test_real_photographs_against_processed_copies(real_data, process):
    files = sorted((real_data / "colour-cameras").glob("*/*.JPG"))[::5]
    # Halved, so that they have colour detail to lose.
    photos = [harness.read_image(file, "colour")[:, ::2, ::2] for file in files]
    data = write_colour({"a": photos, "b": [process(each) for each in photos]})
    verdicts = audited(data, "rich-svm", "tiles:size=128", channel="colour")
    assert verdicts["overall"].passed is not True, verdicts["overall"].detail


@pytest.mark.acceptance
def test_a_simulated_trace_between_the_channels_passes():
    """Red and blue share their noise with the right-hand or the lower neighbour."""
    rng, classes = np.random.default_rng(0), {"a": [], "b": []}
    for shared in [scene(rng) for _ in range(15)]:
        for axis, images in enumerate(classes.values()):
            noise = rng.normal(0, 3, shared.shape[1:])
            noise += np.roll(noise, 1, axis)
            images.append(rounded(shared + np.multiply.outer([0.38, 0, -1], noise)))
    options = ["--patcher", "tiles:size=48", "--method", "rich-svm", "--channel", "colour"]
    overall, *checks = rows("audit", "--data", write_colour(classes), *options)
    assert overall["passed"] is True, overall["detail"]
    assert "without-colour-detail" in [row["check"] for row in checks]
