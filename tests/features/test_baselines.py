"""What every feature baseline promises."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError
from scipy import ndimage

import harness
from harness_plugins.baselines.ctgf_svm import CtgfSvm
from harness_plugins.baselines.glcm_svm import GlcmSvm
from harness_plugins.baselines.lbp_svm import LbpSvm
from harness_plugins.baselines.rich_svm import RichSvm
from harness_plugins.baselines.spam_svm import SpamSvm
from harness_plugins.baselines.texture_svm import TextureSvm

METHODS = [GlcmSvm(), GlcmSvm(ink=True), LbpSvm(), TextureSvm(), SpamSvm(), CtgfSvm(), RichSvm()]
each_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)


@each_method
def test_features_are_finite_and_uniquely_named(method, patch):
    features = method.extract(np.tile(patch, (1, 4, 4)) if patch.size < 99 else patch[None])
    assert np.isfinite(features).all()
    assert features.shape == (1, len(set(method.feature_names())))


@each_method
def test_the_smallest_patch_works(method):
    for shape in (
        (method.min_size, method.min_size),
        (method.min_size, 300),
        (129, method.min_size),
    ):
        assert np.isfinite(method.extract(noise(3, *shape))).all()


@each_method
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_row_depends_on_its_own_patch_alone(method, dtype):
    patches = noise(60, 51, 47, dtype=dtype) >> (np.arange(60, dtype=dtype) % 9)[:, None, None]
    assert_array_equal(method.extract(patches), [method.extract(p[None])[0] for p in patches])


@each_method
def test_widening_to_16_bits_changes_nothing(method):
    patches = noise(3, 30, 30) // 3
    widened = patches.astype(np.uint16) * 257
    assert_allclose(method.extract(widened), method.extract(patches), atol=1e-5)


@each_method
def test_read_only_and_strided_patches_work(method):
    view = noise(3, 60, 30).swapaxes(1, 2)[:, :, ::2]
    view.flags.writeable = False
    assert_array_equal(method.extract(view), method.extract(view.copy()))


@each_method
def test_a_megapixel_image_takes_few_bytes_a_pixel(method):
    image = noise(1, 4000, 300, dtype=np.uint16)
    method.extract(image[:, :30])
    tracemalloc.start()
    features = method.extract(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.isfinite(features).all()
    assert peak < 16 * image.size


def test_counts_do_not_overflow_on_a_whole_page():
    page, small = np.full((1, 4000, 3000), 255, np.uint8), np.full((1, 9, 9), 255, np.uint8)
    method = TextureSvm(families="glcm+haralick+lbp")
    assert_allclose(method.extract(page), method.extract(small), atol=1e-12)


@each_method
def test_it_tells_fine_grain_from_coarse(method):
    labels = np.arange(60) % 2
    grain = np.random.default_rng(0).normal(0, 25, (60, 32, 32))
    blurred = [ndimage.gaussian_filter(g, 0.5 + k) for g, k in zip(grain, labels, strict=True)]
    pixels = (128 + np.array(blurred)).astype(np.uint8)
    fitted = method.fit(harness.Training.of(pixels[:40], labels[:40]), harness.Context())
    scores = method.score(fitted, harness.Samples.of(pixels[40:]), harness.Context())
    assert (scores.argmax(axis=1) == labels[40:]).all()


def test_the_published_counts():
    assert len(TextureSvm().feature_names()) == 306
    assert len(SpamSvm().feature_names()) == 686
    assert TextureSvm(select="fusion").keep == 222


def test_families_pick_columns_in_one_order():
    whole, some, patches = TextureSvm(), TextureSvm(families="lbp+glcm+lbp"), noise(2, 24, 24)
    columns = [whole.feature_names().index(name) for name in some.feature_names()]
    assert some == TextureSvm(families="glcm+lbp")
    assert len(columns) == 22 + 59
    assert_array_equal(some.extract(patches), whole.extract(patches)[:, columns])


def test_ink_changes_the_glcm_family_alone():
    patches = noise(2, 24, 24)
    changed = (TextureSvm(ink=True).extract(patches) != TextureSvm().extract(patches)).any(axis=0)
    assert np.flatnonzero(changed).tolist() == list(range(22))


def test_an_unknown_family_is_refused_with_the_choices():
    with pytest.raises(ValidationError, match=r"'gabr' is no family.*gabor"):
        TextureSvm(families="glcm+gabr")
