import numpy as np
import pytest
from scipy import ndimage

from harness_plugins.baselines.defect_count import DefectCount
from harness_plugins.baselines.defect_likelihood import DefectLikelihood, regress
from harness_plugins.baselines.sensor.readings import Readings
from support.sensor import at_chance, fit, from_manifest, hits, score, simulated

both_methods = pytest.mark.parametrize("method", [DefectCount, DefectLikelihood])


def mapped(log):
    table = log.tables["defects"]
    return set(zip(table["row"], table["column"], table["onset"], strict=True))


def flat_fields(images, seed=0, side=96):
    return np.random.default_rng(seed).normal(100, 2, (images, side, side)).round().astype(np.uint8)


@pytest.fixture(scope="module")
def four_periods():
    return simulated(periods=4, scans=1, defects=6)


@pytest.fixture(scope="module")
def allsky(real_data):
    return from_manifest(real_data / "allsky")


@both_methods
@pytest.mark.parametrize("bits", [8, 12])
def test_simulated_defects_alone_give_the_period(method, bits):
    pixels, labels, groups, _ = simulated(bits=bits)
    assert hits(method(), pixels, labels, groups) > 0.95 * len(labels)


@both_methods
@pytest.mark.parametrize("cause", [{}, {"bias": 1}])
def test_without_defects_it_is_at_chance(method, cause):
    pixels, labels, groups, _ = simulated(defects=0, **cause)
    assert at_chance(hits(method(), pixels, labels, groups), len(labels), 2)
    assert mapped(fit(method(), pixels, labels)[1]) == set()


@both_methods
def test_four_periods_give_back_every_position_and_onset(method, four_periods):
    pixels, labels, groups, planted = four_periods
    assert mapped(fit(method(), pixels, labels)[1]) == planted
    assert hits(method(), pixels, labels, groups) > 0.95 * len(labels)


@both_methods
def test_the_defects_imply_the_order(method, four_periods):
    pixels, periods, groups, planted = four_periods
    label_of = np.array([2, 0, 3, 1])
    _, log = fit(method(), pixels, label_of[periods], ordered=False)
    assert log.notes["inferred_order"] == "2 < 0 < 3 < 1"
    assert mapped(log) == {(row, column, label_of[onset]) for row, column, onset in planted}
    assert hits(method(), pixels, label_of[periods], groups, ordered=False) > 0.95 * len(periods)


def test_sensor_chooses_the_kind_of_defect(four_periods):
    pixels, labels, _, planted = four_periods
    lines = {defect for defect in planted if defect[0] == -1}
    assert mapped(fit(DefectCount(sensor="line"), pixels, labels)[1]) == lines
    area = mapped(fit(DefectCount(sensor="area"), pixels, labels)[1])
    assert planted - lines <= area
    assert min(row for row, _, _ in area) >= 0


@both_methods
def test_dark_strong_and_old_defects_are_each_mapped_once(method):
    pixels, labels = flat_fields(24), np.repeat([0, 1], 12)
    pixels[:, 0, 95] = 255
    pixels[12:, 50, 60] = 0
    pixels[12:, :, 20] -= 60
    pixels[:, :, 40] += 60
    _, log = fit(method(), pixels, labels)
    assert mapped(log) == {(0, 95, 0), (50, 60, 1), (-1, 20, 1), (-1, 40, 0)}
    assert log.notes == {"defects": 4, "dated_defects": 2}


def test_stars_and_a_noisy_region_are_not_defects():
    rng = np.random.default_rng(2)
    pixels, labels = flat_fields(24), np.repeat([0, 1], 12)
    pixels[:, :15] = rng.integers(0, 256, (24, 15, 96))
    pixels[12:17, 50, 50] = 255
    _, log = fit(DefectCount(), pixels, labels)
    # The noise is understated in the region's last row, whose surroundings are half quiet.
    assert set(log.tables["defects"]["row"]) <= {14}
    assert log.notes["dated_defects"] == 0


def test_only_the_strongest_candidates_are_kept():
    pixels, labels = flat_fields(24), np.repeat([0, 1], 12)
    pixels[12:, 30, 10:90:10] += 9
    pixels[12:, 60, 10:40:10] += 90
    _, log = fit(DefectCount(candidates=3), pixels, labels)
    assert mapped(log) == {(60, 10, 1), (60, 20, 1), (60, 30, 1)}


def test_a_hot_pixel_on_a_faint_column_is_a_defect_of_its_own():
    pixels, labels = flat_fields(24), np.repeat([0, 1], 12)
    pixels[:, :, 30] += 2
    pixels[12:, 60, 30] += 90
    assert mapped(fit(DefectCount(), pixels, labels)[1]) == {(-1, 30, 0), (60, 30, 1)}


def test_likelihood_tells_apart_sensors_with_equally_many_defects():
    pixels, labels = flat_fields(120), np.repeat(np.arange(12), 10)
    pixels[np.arange(120), 5 + 7 * labels, 30] += 40
    assert hits(DefectLikelihood(), pixels, labels, np.arange(120), ordered=False) == 120
    _, log = fit(DefectLikelihood(), pixels, labels, ordered=False)
    assert mapped(log) == {(5 + 7 * label, 30, label) for label in range(12)}
    assert "<" not in log.notes["inferred_order"]


def test_regression_recovers_gain_and_offset_despite_outliers():
    rng = np.random.default_rng(3)
    intensity = rng.uniform(10, 240, (400, 1))
    residual = rng.normal(0.2 * intensity + 7, 2)
    residual[:8] += 150
    readings = Readings(residual, intensity, np.full_like(residual, 2))
    gain, offset, _ = regress(readings, np.ones((400, 1), bool))[:, 0]
    assert gain == pytest.approx(0.2, abs=0.005)
    assert offset == pytest.approx(7, abs=0.7)


@both_methods
def test_real_hot_pixels_are_found_with_all_16_bits(method, allsky):
    pixels, labels, _ = allsky
    residuals = pixels - ndimage.median_filter(pixels, (1, 3, 3)).astype(np.float32)
    deviations = 1.4826 * np.median(np.abs(residuals), axis=(1, 2), keepdims=True)
    hot = np.argwhere((residuals > 6 * deviations).sum(axis=0) >= 14)
    assert pixels.dtype == np.uint16
    assert len(hot) >= 22
    assert {(row, column, 0) for row, column in hot} <= mapped(fit(method(), pixels, labels)[1])


@both_methods
def test_a_defect_in_the_low_byte_is_seen(method):
    pixels, labels = flat_fields(24).astype(np.uint16) + 0x1200, np.repeat([0, 1], 12)
    pixels[12:, 7, 9] += 30
    assert mapped(fit(method(), pixels, labels)[1]) == {(7, 9, 1)}


@both_methods
@pytest.mark.parametrize("ordered", [True, False])
def test_defects_injected_into_real_frames_are_dated(method, ordered, allsky):
    rng = np.random.default_rng(4)
    frames, periods = allsky[0].astype(float), np.repeat(np.arange(4), 5)
    unsaturated = np.argwhere(frames.max(axis=0) < 45_000)
    planted = set()
    for index, (row, column) in enumerate(rng.choice(unsaturated, 24, replace=False)):
        onset = 1 + index % 3
        frames[periods >= onset, row, column] *= rng.uniform(1, 1.2)
        frames[periods >= onset, row, column] += rng.uniform(1500, 3000)
        planted.add((row, column, onset))
    label_of = np.arange(4) if ordered else np.array([3, 1, 0, 2])
    pixels, labels = frames.astype(np.uint16), label_of[periods]
    _, log = fit(method(), pixels, labels, ordered)
    assert {(row, column, label_of[onset]) for row, column, onset in planted} <= mapped(log)
    assert log.notes.get("inferred_order") == (None if ordered else "3 < 1 < 0 < 2")
    assert hits(method(), pixels, labels, np.arange(20), ordered) >= 19


@both_methods
def test_real_text_pages_give_a_bounded_map(method, real_data):
    pixels, labels, groups = from_manifest(real_data / "scanners")
    train = groups % 4 == 0
    fitted, log = fit(method(candidates=50), pixels[train], labels[train], ordered=False)
    assert 0 < len(mapped(log)) <= 100
    assert np.isfinite(score(method(), fitted, pixels[~train])).all()
