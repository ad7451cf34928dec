"""Worked values for a scan 4250 wide and 5850 high."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Inapplicable
from harness_plugins.patchers import crops, strips
from harness_plugins.patchers.crops import CropFive, CropTen, SingleCrop, SpiralEight
from harness_plugins.patchers.strips import CenterColumn, CenterLine, Column, Line
from harness_plugins.patchers.tiles import Tiles
from harness_plugins.patchers.whole import Whole

FIVE = [[0, 0], [0, 4122], [5722, 4122], [5722, 0], [2861, 2061]]
DATING = crops.harness_patchers() + strips.harness_patchers()


def layout(patcher, shape=(5850, 4250), seed=0):
    return patcher.locate(np.broadcast_to(np.uint8(0), shape), np.random.default_rng(seed))


def corners(*args, **options):
    return np.array(layout(*args, **options).corners)


def test_crops():
    assert corners(CropFive()).tolist() == [FIVE]
    assert corners(CropTen()).tolist() == [FIVE + FIVE]
    assert list(layout(CropTen()).mirrored) == [5, 6, 7, 8, 9]
    inner = [[128, 128], [128, 3994], [5594, 3994], [5594, 128]]
    assert corners(SpiralEight()).tolist() == [FIVE[:4] + inner]
    for position, corner in zip(["lt", "rt", "rb", "lb", "c"], FIVE, strict=True):
        assert corners(SingleCrop(position=position)).tolist() == [[corner]]


def test_lines():
    lines = corners(Line(count=5))
    assert lines.shape == (45, 5, 2)
    assert lines[44].tolist() == [[5632, left] for left in (0, 1030, 2061, 3091, 4122)]
    assert corners(Line(count=10))[0, :, 1].tolist() == list(range(0, 4123, 458))
    assert corners(Line(first=5)).tolist() == lines[:5].tolist()


def test_columns():
    columns = corners(Column(count=5))
    assert columns.shape == (33, 5, 2)
    assert columns[1].tolist() == [[top, 128] for top in (0, 1430, 2861, 4291, 5722)]
    assert corners(Column(last=5))[:, 0, 1].tolist() == [3584, 3712, 3840, 3968, 4096]


def test_centre_blocks():
    lines = corners(CenterLine(count=5))
    assert lines[0].tolist() == [[2605, left] for left in (1805, 1933, 2061, 2189, 2317)]
    assert lines[2, 2].tolist() == FIVE[4]
    columns = corners(CenterColumn(count=10))
    assert columns.shape == (10, 10, 2)
    assert columns[9].tolist() == [[top, 2637] for top in range(2285, 3438, 128)]


def test_tiles():
    assert corners(Tiles(cap=0)).shape == (45 * 33, 1, 2)
    overlapping = corners(Tiles(size=90, stride=45, cap=0))[:, 0]
    assert len(overlapping) == 129 * 93
    assert overlapping[[0, 1, -1]].tolist() == [[0, 0], [0, 45], [5760, 4140]]


@pytest.mark.parametrize("seed", range(5))
def test_capped_tiles_are_seeded_and_spread(seed):
    chosen = corners(Tiles(), seed=seed)[:, 0]
    assert len(np.unique(chosen, axis=0)) == 32 and not (chosen % 128).any()
    assert (chosen == corners(Tiles(), seed=seed)[:, 0]).all()
    assert (chosen != corners(Tiles(), seed=seed + 1)[:, 0]).any()
    quarters, *_ = np.histogram2d(*chosen.T, bins=2, range=[(0, 5632), (0, 4096)])
    assert quarters.min() >= 7


def test_whole():
    assert (corners(Whole()).tolist(), layout(Whole()).size) == ([[[0, 0]]], (5850, 4250))


def test_the_variants_hold_the_dating_studys_27_configurations():
    variants = [cls(**variant) for cls in DATING for variant in cls.variants]
    plotted = [p for p in variants if not (getattr(p, "first", 0) or getattr(p, "last", 0))]
    assert sum(min(corners(patcher).shape[1], 2) for patcher in plotted) == 27
    assert [p.strips for p in variants] == [hasattr(p, "count") for p in variants]


@given(st.sampled_from([*DATING, Tiles]), st.integers(1, 40), st.tuples(*[st.integers(1, 300)] * 2))
def test_patches_lie_inside_or_are_refused(cls, size, shape):
    try:
        found = corners(cls(size=size), shape)
    except Inapplicable as error:
        assert f"{shape[1]}x{shape[0]} px" in str(error) and min(shape) < 5 * size
    else:
        assert found.ndim == 3 and found.size
        assert (found >= 0).all() and (found + size <= shape).all()


@pytest.mark.parametrize("cls", [*DATING, Tiles])
def test_a_patch_larger_than_the_image_is_refused(cls):
    with pytest.raises(Inapplicable, match="4250x127 px"):
        layout(cls(), (127, 4250))
