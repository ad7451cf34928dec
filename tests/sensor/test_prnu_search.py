"""Turns, crop offsets, PCE and its threshold, on simulated cameras."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy import signal, stats

from harness_plugins.baselines.prnu import Prnu
from harness_plugins.baselines.sensor.fingerprint import maximum_likelihood, prepare
from harness_plugins.baselines.sensor.matching import Pattern, Placement, best_match
from harness_plugins.baselines.sensor.noise import Noise, encode
from harness_plugins.baselines.sensor.pce import critical_value, discounted, pce
from harness_plugins.datasets.fields import clouds
from support.runs import command, rows, save
from support.sensor import fit, score

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SIZE = (120, 160)


def photographs(camera, count, scene=120.0, size=SIZE, seed=0):
    prnu = np.random.default_rng(camera).normal(0, 0.008, size)
    rng = np.random.default_rng([camera, seed + 1])
    return rng.normal(scene * (1 + prnu), 2, (count, *size)).round().clip(0, 255).astype(np.uint8)


def noise_of(image):
    return Noise.decode(encode(image[None], 4, 2, True), (1, *image.shape))


def passes(enrolled, questioned):
    fitted, _ = fit(Prnu(), enrolled, np.zeros(len(enrolled), int))
    return (score(Prnu(), fitted, questioned)[:, 0] > Prnu().own_threshold(fitted, None)).tolist()


def compressed(image, quality):
    stream = io.BytesIO()
    Image.fromarray(image).save(stream, "JPEG", quality=quality)
    return np.asarray(Image.open(stream))


@pytest.mark.parametrize("size", [(31, 40), (50, 61), (61, 67), (70, 90), (45, 70), (30, 85)])
@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_the_peak_that_scipy_finds(size, seed):
    rng = np.random.default_rng(seed)
    fingerprint, image = (rng.standard_normal((2, *each), np.float32) for each in ((50, 61), size))
    turned = [np.rot90(image, turns, (1, 2)) for turns in range(4)]
    spare = [np.subtract((50, 61), each.shape[1:]) for each in turned]
    peaks, tried = {}, 0
    for turns in [t for t in range(4) if spare[t].prod() >= 0] or range(4):
        full = sum(map(signal.correlate, fingerprint, turned[turns]))
        for down, across in np.ndindex(*abs(spare[turns]) + 1):
            top, left = np.minimum(spare[turns], 0) + np.array([down, across])
            height, width = turned[turns].shape[1:]
            peaks[Placement(turns, top, left)] = full[top + height - 1, left + width - 1]
            tried += 1
    match = best_match(Pattern(image), Pattern(fingerprint))
    assert (match.placement, match.tried) == (max(peaks, key=peaks.get), tried)


def test_pce_is_the_peak_over_the_energy_of_all_shifts():
    estimate, _ = maximum_likelihood(map(noise_of, photographs(0, 2, size=(256, 256))))
    prepare(estimate, clean=True)
    ratios = []
    for image in photographs(0, 5, scene=25.0, size=(256, 256), seed=1):
        noise = noise_of(image).weighted
        surface = np.fft.ifft2(np.fft.fft2(estimate[0]) * np.fft.fft2(noise[0]).conj()).real.ravel()
        ratios.append(pce(estimate, noise) / (surface[0] ** 2 / np.mean(surface[1:] ** 2)))
    # The estimate from the cells can only lower it.
    assert min(ratios) > 0.7
    assert max(ratios) == pytest.approx(1, abs=0.05)


def test_the_estimate_weights_bright_images_above_dark_ones():
    truth = np.random.default_rng(0).normal(0, 0.008, SIZE)
    images = [*photographs(0, 2, scene=180.0), *photographs(0, 6, scene=15.0, seed=1)]
    [estimate], _ = maximum_likelihood(map(noise_of, images))
    assert np.polyfit(truth.ravel(), estimate.ravel(), 1)[0] == pytest.approx(1, abs=0.1)
    unweighted = np.mean(images, axis=0)
    assert np.corrcoef(truth.ravel(), estimate.ravel())[0, 1] > 0.68
    assert np.corrcoef(truth.ravel(), unweighted.ravel())[0, 1] < 0.6


@pytest.mark.parametrize("tried", [1, 4, 3000])
def test_the_best_of_many_trials_is_discounted_to_one(tried):
    best = np.random.default_rng(tried).standard_normal((500, tried)).max(axis=1)
    scores = np.array([discounted(root * abs(root), tried) for root in best])
    assert stats.kstest(np.sign(scores) * np.sqrt(abs(scores)), "norm").pvalue > 0.01
    assert discounted(1e5, tried) == pytest.approx(1e5 - 2 * np.log(tried), abs=0.01)
    assert 4 * stats.norm.sf(np.sqrt(critical_value(1e-6, 4))) == pytest.approx(1e-6)


@pytest.mark.parametrize("crop", [np.s_[:, :, :], np.s_[:, 8:104, 16:112]], ids=["whole", "crop"])
def test_other_cameras_pass_at_the_stated_rate_despite_a_shared_jpeg_grid(crop):
    def jpegs(camera, count):
        return np.stack([compressed(image, 75) for image in photographs(camera, count)])

    method = Prnu(false_alarm=0.1)
    enrolled = np.concatenate([jpegs(camera, 3) for camera in (0, 1)])
    fitted, _ = fit(method, enrolled, np.arange(6) // 3)
    others = np.concatenate([jpegs(camera, 1) for camera in range(2, 152)])[crop]
    alarms = (score(method, fitted, others).max(axis=1) > method.own_threshold(fitted, None)).sum()
    assert 0 < alarms <= stats.binom.ppf(0.99, 150, 0.1)


def _shared_marks():
    rng, (down, across) = np.random.default_rng(5), np.indices(SIZE)
    logo, hot = np.zeros((2, *SIZE))
    logo[90:110, 100:150] = 90 * np.kron(rng.random((10, 25)) < 0.4, np.ones((2, 2)))
    hot[rng.integers(120, size=8), rng.integers(160, size=8)] = 100
    return {
        "8 px grid": np.tile(rng.normal(0, 3, (8, 8)), (15, 20)),
        "16 px grid": np.tile(rng.normal(0, 1, (16, 16)), (8, 10))[:120],
        "stripes": rng.normal(0, 3, (120, 1)) + rng.normal(0, 3, 160),
        "interference": 4 * np.sin(0.77 * down + 1.9 * across),
        "logo": logo,
        "hot pixels": hot,
    }


@pytest.mark.parametrize("mark", _shared_marks())
def test_what_two_cameras_share_neither_names_the_other_nor_hides_the_right_one(mark):
    scene = 120 + _shared_marks()[mark]
    drawn = scene.round().clip(0, 255).astype(np.uint8)[None]
    questioned = [photographs(0, 1, scene, seed=1), photographs(1, 1, scene), drawn]
    assert passes(photographs(0, 6, scene), np.concatenate(questioned)) == [True, False, False]


def test_the_scene_of_an_enrolled_photograph_does_not_name_another_camera():
    rng = np.random.default_rng(5)
    scene = 100 + 20 * clouds(rng, SIZE, 30) + 50 * (clouds(rng, SIZE, 20) > 0)
    enrolled = np.concatenate([photographs(0, 4), photographs(0, 2, scene, seed=1)])
    questioned = np.concatenate([photographs(camera, 1, scene, seed=2) for camera in (0, 1)])
    assert passes(enrolled, questioned) == [True, False]


def test_there_is_no_threshold_once_two_fingerprints_match_each_other():
    texture = 120 + np.random.default_rng(5).normal(0, 1, SIZE)
    for scene, independent in ((120, True), (texture, False)):
        enrolled = np.concatenate([photographs(camera, 4, scene) for camera in (0, 1)])
        fitted, _ = fit(Prnu(), enrolled, np.arange(8) // 4)
        assert (Prnu().own_threshold(fitted, None) is not None) == independent


def test_enrolment_aligns_turned_and_cropped_images():
    images = list(photographs(0, 8))
    upright, _ = maximum_likelihood(map(noise_of, images))
    mixed = [np.rot90(image, turns) for turns, image in enumerate(images[:7])]
    estimate, guessed = maximum_likelihood(map(noise_of, [*mixed, np.rot90(images[7][5:, 9:], 3)]))
    assert guessed == 0
    assert np.corrcoef(upright.ravel(), estimate.ravel())[0, 1] > 0.97
    foreign = np.rot90(photographs(1, 1)[0])
    assert maximum_likelihood(map(noise_of, [*images[:2], foreign]))[1] == 1


def test_a_run_takes_cameras_of_different_sizes_and_portraits(workdir):
    for camera, size in enumerate([SIZE, SIZE, (140, 131)]):
        for number, image in enumerate(photographs(camera, 6, size=size)):
            save(workdir / f"data/camera{camera}/{number}.png", np.rot90(image, number))
    options = ("--method", "prnu", "--group-by", "image", "--folds", 2, "--repeats", 1)
    done = command("run", "--data", "data", *options)
    assert done.code == 0, done.err
    assert rows("results")[0]["accuracy"] == 1
