import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from skimage import exposure, filters

from harness.core.errors import InputError
from harness.patches import degrade
from harness.patches.degrade import DEGRADATIONS, degradation

IMAGE = np.random.default_rng(0).integers(20, 236, (40, 56), np.uint8)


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
    [("jpg", "Did you mean 'jpeg'"), ("jpeg:quality=0", "jpeg:quality=75"), ("blur:2", "sigma=1")],
)
def test_a_mistake_gets_the_remedy(text, remedy):
    with pytest.raises(InputError, match=remedy):
        degradation(text)


def test_the_key_covers_parameters_and_constants_but_no_comment(monkeypatch):
    real = degrade.closure

    def key_after(old, new):
        def edited(*modules, **options):
            sources = real(*modules, **options)
            return [replace(each, text=each.text.replace(old, new)) for each in sources]

        monkeypatch.setattr(degrade, "closure", edited)
        return degradation("sharpen").key

    key = degradation("sharpen").key
    assert key != degradation("sharpen:amount=2").key
    assert key != key_after(b"Blur(sigma=1)", b"Blur(sigma=2)")
    assert key == key_after(b"An unsharp mask", b"A mask")
