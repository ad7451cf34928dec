import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

import harness
from harness_plugins.baselines.features.levels import to_levels


@given(arrays(np.uint8, (2, 6, 7)))
def test_widened_8_bit_patches_get_their_levels_back(patches):
    assert (to_levels(patches.astype(np.uint16) * 257) == patches).all()
    assert (to_levels(patches.astype(np.uint16)) == patches).all()


@given(arrays(np.uint16, (3, 15, 15)))
def test_levels_keep_the_order_and_ignore_the_batch(patches):
    for patch, levels in zip(patches, to_levels(patches), strict=True):
        assert (levels == to_levels(patch[None])[0]).all()
        assert (np.diff(levels.ravel()[patch.ravel().argsort()].astype(int)) >= 0).all()


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_a_full_range_keeps_its_top_eight_bits(bits):
    patch = np.random.default_rng(0).integers(0, 1 << bits, (1, 51, 51), np.uint16)
    assert (to_levels(patch) == patch >> (bits - 8)).all()


@pytest.mark.parametrize("pedestal", [40, 900, 4000, 60000])
def test_faint_texture_survives_a_pedestal_and_hot_and_dead_pixels(pedestal):
    patch = np.random.default_rng(0).normal(pedestal, 6, (1, 51, 51)).astype(np.uint16)
    texture = patch[0, 1:].ravel()
    patch[0, 0, :2] = 65535, 0
    assert np.corrcoef(to_levels(patch)[0, 1:].ravel(), texture)[0, 1] > 0.99


def test_a_real_night_sky_is_not_flattened(real_data):
    sky = harness.read_image(min(real_data.glob("allsky/*.png")))
    tiles = sky.reshape(10, 64, 10, 64).swapaxes(1, 2).reshape(-1, 64, 64)
    unsaturated = tiles[tiles.min(axis=(1, 2)) < 65535]
    assert min(len(np.unique(levels)) for levels in to_levels(unsaturated)) >= 16
