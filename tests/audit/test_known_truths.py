"""The overall verdict on data whose truth is known, in both directions."""

from pathlib import Path

import numpy as np
import pytest

from support import truths
from support.runs import save
from support.truths import audited, write

pytestmark = pytest.mark.usefixtures("workdir")
slow = pytest.mark.acceptance
five_seeds = pytest.mark.parametrize("seed", range(5))
first_seed_quick = pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=slow) for seed in range(1, 5))]
)

COMMON_PROCESSING = [
    (truths.colour_cast, "brightness"),
    (truths.border, "borders"),
    (truths.resampled, "sharpness"),
    (truths.noisier, "noise level"),
]
OTHER_PROCESSING = [
    (truths.jpeg, "compression history"),
    (truths.jpeg_off_the_grid, "compression history"),
    (truths.gamma, "brightness"),
    (truths.speckled, "noise level"),
    (truths.sharpened, "sharpness"),
    (truths.denoised, ""),
    (truths.posterised, ""),
    (truths.vignetted, "shading"),
    (truths.stamped, ""),
]
PROCESSING = [(*each, seed) for each in COMMON_PROCESSING for seed in range(5)]
PROCESSING += [(*each, seed) for each in OTHER_PROCESSING for seed in range(2)]


def assert_passed(verdicts):
    assert verdicts["overall"].passed is True, verdicts["overall"].detail


def assert_not_passed(verdicts, cause=""):
    """Where the method does not beat chance, there is no cause to name."""
    overall = verdicts["overall"]
    assert overall.passed is not True, overall.detail
    if verdicts["permutation"].passed:
        assert cause in overall.detail


def both_ways(pages, process, rng):
    """The hardest layout: the same pages in both classes, so that the content is shared."""
    processed = [process(page, rng) for page in pages]
    return write({"a": dict(enumerate(pages)), "b": dict(enumerate(processed))})


def ageing(seed, **causes):
    values = {"defects": 0, "pattern": 0, "stripes": 0, "height": 256, "width": 224, "seed": seed}
    return "sim-ageing:" + ",".join(f"{key}={value}" for key, value in (values | causes).items())


@slow
@five_seeds
def test_half_of_one_scanners_pages_went_through_jpeg(real_data, seed):
    pages = dict(enumerate(truths.scanned_pages(real_data, seed, 60)))
    compressed = {n: truths.jpeg(pages.pop(n), None) for n in range(30)}
    verdicts = audited(write({"a": pages, "b": compressed}), "lbp-svm", seed=seed)
    assert (verdicts["permutation"].passed, verdicts["compression"].passed) == (True, False)
    assert_not_passed(verdicts, "compression history")


@slow
@pytest.mark.parametrize(("process", "cause", "seed"), PROCESSING)
def test_real_pages_against_processed_copies(real_data, seed, process, cause):
    data = both_ways(
        truths.scanned_pages(real_data, seed, 16), process, np.random.default_rng(seed)
    )
    method = ["lbp-svm", "rich-svm", "glcm-svm", "spam-svm", "lbp-svm"][seed]
    assert_not_passed(audited(data, method, seed=seed), cause)


@first_seed_quick
def test_simulated_pages_against_their_jpeg_copies(seed):
    data = both_ways(truths.printed_pages(seed, 15), truths.jpeg, None)
    verdicts = audited(data, "lbp-svm", "tiles:size=80", seed)
    assert verdicts["content"].passed is True
    assert verdicts["without-compression"].passed is False
    assert_not_passed(verdicts, "compression history")


@slow
@five_seeds
def test_two_materials(seed):
    rng = np.random.default_rng(seed)
    grains = {"a": 1.0, "b": (1.0, 2.5)}
    classes = {c: {n: truths.material(rng, g) for n in range(15)} for c, g in grains.items()}
    verdicts = audited(write(classes), "lbp-svm", seed=seed)
    assert verdicts["permutation"].passed is True
    assert_not_passed(verdicts, "No content is shared between the classes")


@first_seed_quick
def test_two_letters_from_the_same_pages(seed):
    rng = np.random.default_rng(seed)
    for name in ["ea", "eo", "nh", "ao", "bd"][seed]:
        for page, crop in np.ndindex(12, 4):
            path = Path("data", name, f"page{page}", f"{crop}.png")
            save(path, truths.rounded(truths.letter(rng, name)))
    verdicts = audited("data", "lbp-svm" if seed < 4 else "prnu", seed=seed)
    assert verdicts["content"].passed is not True
    assert_not_passed(verdicts, "No content is shared between the classes")


@slow
@five_seeds
@pytest.mark.parametrize("method", ["lbp-svm", "prnu"])
def test_random_labels_with_a_cropped_copy_of_each_image(real_data, seed, method):
    """Each image is forced to be its own group, so that the copies really leak."""
    for number, page in enumerate(truths.scanned_pages(real_data, seed, 40)):
        copy = np.pad(page[2:-2, 2:-2], 2, "edge") if method == "prnu" else page[2:-2, 2:-2]
        save(Path("data", "ab"[number % 2], f"{number}.png"), page)
        save(Path("data", "ab"[number % 2], f"{number + 500}.png"), copy)
    assert_not_passed(audited("data", method, seed=seed, group_by="image"))


@slow
@five_seeds
def test_no_cause_at_all(seed):
    verdicts = audited(ageing(seed), "lbp-svm", seed=seed)
    assert verdicts["permutation"].passed is False
    assert_not_passed(verdicts)


@slow
@five_seeds
def test_a_brightness_difference_alone(seed):
    verdicts = audited(ageing(seed, bias=1), "brightness", seed=seed)
    assert (verdicts["brightness"].passed, verdicts["overall"].passed) == (False, False)
    assert "brightness" in verdicts["overall"].detail


@slow
@five_seeds
@pytest.mark.parametrize("bias", [0, 1])
def test_defects_pass_even_beside_a_brightness_shortcut(seed, bias):
    verdicts = audited(ageing(seed, defects=8, bias=bias), "defect-count", seed=seed)
    assert verdicts["brightness"].passed is (bias == 0)
    assert_passed(verdicts)


@slow
@five_seeds
def test_the_default_simulated_ageing_passes(seed):
    assert_passed(audited(f"sim-ageing:seed={seed}", "defect-count", seed=seed))


@slow
def test_twelve_bit_images_pass_too():
    assert_passed(audited(ageing(0, defects=8, bias=1, bits=12), "defect-count"))


@slow
@five_seeds
@pytest.mark.parametrize("variant", ["", ",printers=4"])
def test_simulated_printers_pass(seed, variant):
    assert_passed(audited(f"sim-printers:seed={seed}{variant}", "lbp-svm", seed=seed))


@slow
def test_letters_of_simulated_printers_do_not_fail():
    """A tone curve thickens strokes as toner does, so ten pages cannot settle the rest."""
    verdicts = audited("sim-printers:printers=4,crops=8", "lbp-svm")
    assert verdicts["content"].passed is True
    assert verdicts["overall"].passed is not False


@slow
@five_seeds
def test_a_fingerprint_planted_in_real_pages_passes(real_data, seed):
    rng = np.random.default_rng(seed)
    pages = dict(enumerate(0.8 * page for page in truths.scanned_pages(real_data, seed, 40)))
    prints = 1 + 0.015 * rng.standard_normal((2, 256, 256))
    classes = {
        label: {n: pages[n] * prints[i] + rng.normal(0, 3, (256, 256)) for n in range(i, 40, 2)}
        for i, label in enumerate("ab")
    }
    assert_passed(audited(write(classes), "prnu", seed=seed))


@slow
def test_prnu_reads_real_cameras_although_brightness_names_them(real_data):
    verdicts = audited(real_data / "cameras", "prnu")
    assert (verdicts["brightness"].passed, verdicts["without-brightness"].passed) == (False, True)
    assert_passed(verdicts)


@slow
def test_prnu_reads_real_phones(real_data):
    assert_passed(audited(real_data / "phones/flats", "prnu"))


@slow
def test_the_brightness_control_does_not_read_real_cameras(real_data):
    assert audited(real_data / "cameras", "brightness")["overall"].passed is False
