import tracemalloc

import numpy as np
import pytest
from pydantic import ValidationError

from harness_plugins.datasets.sim_ageing import SimAgeing

PLAIN = {"people": 1, "scans": 1, "height": 150, "width": 110, "defects": 0, "pattern": 0}


def scans(**parameters):
    """In grey levels of the 8-bit scale, but unrounded."""
    dataset = SimAgeing(**{**PLAIN, "stripes": 0, "bits": 16, **parameters})
    return np.stack([dataset.render(record) for record in dataset.records()]) / 257


def test_the_planted_defects_are_all_that_defects_add():
    planted = SimAgeing(**PLAIN | {"periods": 4, "defects": 3}).planted()
    assert [defect.onset for defect in planted] == [1, 1, 1, 2, 2, 2, 3, 3, 3]
    assert {(d.kind, d.row == -1) for d in planted} == {("pixel", False), ("column", True)}
    expected = np.zeros((4, 150, 110))
    for _, row, column, onset, offset in planted:
        expected[onset:, slice(None) if row == -1 else row, column] += offset
    added = scans(periods=4, defects=3) - scans(periods=4)
    np.testing.assert_allclose(added, expected, atol=0.01)


def test_the_pattern_stays_within_a_period_and_changes_between_them():
    added = (scans(people=2, pattern=2) - scans(people=2)).reshape(4, -1)
    np.testing.assert_allclose(added.std(1), 2, rtol=0.1)
    np.testing.assert_allclose(np.corrcoef(added), np.kron(np.eye(2), np.ones((2, 2))), atol=0.1)


def test_stripes_lie_across_the_scan_and_grow():
    added = scans(people=8, periods=3, stripes=3) - scans(people=8, periods=3)
    assert np.ptp(added, axis=2).max() < 0.01
    amplitudes = added.std((1, 2)).reshape(3, 8).mean(1) * np.sqrt(2)
    np.testing.assert_allclose(amplitudes, [1, 2, 3], rtol=0.35)
    assert (np.diff(amplitudes) > 0).all()


def test_bias_brightens_later_periods():
    added = (scans(periods=3, bias=0.5) - scans(periods=3)).mean((1, 2))
    assert 0 == added[0] < 4 < added[1] < added[2]


def test_the_corners_are_dark_and_the_centre_is_the_hand():
    images = scans(people=10)
    assert images[:, [0, -1]][:, :, [0, -1]].max() < 40
    assert images[:, 75, 55].min() > 60


@pytest.mark.parametrize(("bits", "dtype"), [(8, np.uint8), (12, np.uint16), (16, np.uint16)])
def test_more_bits_refine_the_same_picture(bits, dtype):
    dataset = SimAgeing(**PLAIN, stripes=0, bits=bits)
    image = dataset.render(dataset.records()[0])
    assert image.dtype == dtype
    np.testing.assert_allclose(image * (255 / (2**bits - 1)), scans()[0], atol=0.51)


def test_time_orders_the_periods():
    records = SimAgeing(periods=12, people=1, scans=1).records()
    assert len({record.time for record in records}) == 12
    assert sorted(records, key=lambda record: record.time) == records


def test_a_scan_of_the_papers_size_gets_the_papers_patches_and_little_memory():
    dataset = SimAgeing(height=5850, width=4250)
    tracemalloc.start()
    image = dataset.render(dataset.records()[-1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert image.shape == (5850, 4250)
    assert peak < 3.5 * image.nbytes
    assert dataset.patcher_defaults() == {}
    assert 10 * SimAgeing().patcher_defaults()["size"] <= SimAgeing().width


def test_too_many_defects_are_refused():
    with pytest.raises(ValidationError, match="lower defects or raise width"):
        SimAgeing(width=40, periods=4)
