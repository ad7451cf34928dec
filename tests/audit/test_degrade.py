import io

import numpy as np
import pytest
from PIL import Image
from skimage import exposure, filters

from harness.core.errors import InputError
from harness.patches.degrade import DEGRADATIONS, augmentations, degradations

IMAGE = np.random.default_rng(0).integers(20, 236, (40, 56), np.uint8)


def degradation(text):
    [only] = degradations(text)
    return only


@pytest.mark.parametrize("name", DEGRADATIONS)
def test_each_keeps_size_and_depth_and_treats_12_bits_like_8(name):
    each = degradation(name)
    assert degradation(str(each)) == each
    shallow, deep = each(IMAGE), each(IMAGE * np.uint16(16))
    assert (shallow.shape, shallow.dtype, deep.dtype) == (IMAGE.shape, np.uint8, np.uint16)
    assert np.array_equal(shallow, each(IMAGE))
    change = np.std(shallow - IMAGE.astype(float))
    assert change > 1
    assert np.std(deep / 16 - IMAGE) == pytest.approx(change, rel=0.1)


def test_they_agree_with_other_libraries():
    def gap(text, expected):
        return np.abs(degradation(text)(IMAGE) - expected.astype(float)).max()

    stream = io.BytesIO()
    Image.fromarray(IMAGE).save(stream, "JPEG", quality=60)
    assert gap("jpeg:quality=60", np.asarray(Image.open(stream))) == 0
    assert gap("gamma:power=1.5", exposure.adjust_gamma(IMAGE, 1.5)) <= 1
    assert gap("blur:sigma=2", 255 * filters.gaussian(IMAGE, 2, mode="reflect")) <= 0.51
    assert gap("rotate:degrees=180", IMAGE[::-1, ::-1]) == 0
    assert np.array_equal(degradation("shift:pixels=3")(IMAGE)[3:, 3:], IMAGE[:-3, :-3])


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("jpg", "Did you mean 'jpeg'"),
        ("jpeg:quality=0", "jpeg:quality=75"),
        ("blur:size=2", "sigma=1"),
    ],
)
def test_a_mistake_gets_the_remedy(text, remedy):
    with pytest.raises(InputError, match=remedy):
        degradation(text)


@pytest.mark.parametrize(
    "text",
    ["jpeg:quality=95,75", "JPEG: Quality = 95, 75", "jpeg:95,75", "jpeg:quality=95,quality=75"],
)
def test_a_list_of_levels(text):
    assert [str(each) for each in degradations(text)] == ["jpeg:quality=95", "jpeg:quality=75"]


def test_an_augmentation_has_its_usual_levels_or_the_one_given():
    assert [str(each) for each in augmentations("gamma+jpeg:quality=60+median")] == [
        "gamma:power=0.8",
        "gamma:power=1.25",
        "jpeg:quality=60",
        "median:size=3",
    ]
    assert augmentations("none") == augmentations(None) == []


def test_colour_is_compressed_as_one_picture_and_otherwise_degraded_plane_by_plane():
    planes = np.stack([IMAGE, IMAGE[::-1], IMAGE[:, ::-1]])
    stream = io.BytesIO()
    Image.fromarray(np.dstack(planes)).save(stream, "JPEG", quality=75)
    assert np.array_equal(np.dstack(degradation("jpeg")(planes)), Image.open(stream))
    assert np.array_equal(degradation("blur")(planes)[1], degradation("blur")(planes[1]))
