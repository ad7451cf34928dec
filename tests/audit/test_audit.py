import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from harness.commands.audit.alterations import ALTERATIONS, erase
from harness.commands.audit.permutation import permute
from support.runs import command, rows, save, write_images

pytestmark = pytest.mark.usefixtures("workdir")
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.acceptance) for seed in (1, 2, 3))]


def audit(data, method, *words):
    found = rows("audit", "--data", data, "--method", method, *words)
    return {row["check"]: row["passed"] for row in found if not row["informational"]}


def simulated(seed, causes):
    values = {"defects": 0, "pattern": 0, "stripes": 0, "height": 256, "width": 224, "seed": seed}
    return "sim-ageing:" + ",".join(f"{key}={value}" for key, value in (values | causes).items())


@pytest.mark.parametrize("seed", SEEDS)
def test_defects_alone_pass(seed):
    verdicts = audit(simulated(seed, {"defects": 8}), "defect-count", "--seed", seed)
    checks = ("brightness", "content", "permutation", "metadata", "duplicates")
    assert verdicts == dict.fromkeys(checks, True)
    assert "permutation" in Path("harness-report.html").read_text()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_brightness_difference_alone_is_exposed(seed):
    verdicts = audit(simulated(seed, {"bias": 1}), "brightness", "--seed", seed)
    assert (verdicts["brightness"], verdicts["content"]) == (False, False)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_cause_fails_the_permutation_test(seed):
    assert audit(simulated(seed, {}), "lbp-svm", "--seed", seed)["permutation"] is False


@pytest.mark.acceptance
def test_on_real_cameras_brightness_fails_and_prnu_reads_the_sensor(real_data):
    verdicts = audit(real_data / "cameras", "prnu")
    assert verdicts["brightness"] is False
    assert verdicts["content"] is not False


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 8)), min_size=1), st.integers(0, 99))
def test_a_permutation_keeps_the_structure_of_the_groups(images, seed):
    labels, groups = np.array(images).T
    shuffled = permute(labels, groups, np.random.default_rng(seed))

    def structure(of):
        held = {g: sorted(of[groups == g]) for g in set(groups)}
        mixed = {g: each for g, each in held.items() if len(set(each)) > 1}
        return mixed, sorted(each[0] for g, each in held.items() if g not in mixed)

    assert structure(shuffled) == structure(labels)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_alterations_keep_size_and_depth_and_erasing_keeps_only_the_scene(dtype):
    scene = np.linspace(50, 200, 300) * np.ones((200, 1))
    noise = np.random.default_rng(0).normal(0, 5, scene.shape)
    image = (scene + noise).round().astype(dtype)
    for alter in (alter for family in ALTERATIONS.values() for alter in family.values()):
        assert (alter(image).shape, alter(image).dtype) == (image.shape, dtype)
        assert not np.array_equal(alter(image), image)
    assert np.abs(erase(image) - scene)[:, 64:-64].max() < 2


def test_inspect_describes_clean_data_and_draws_the_patches():
    shown = command("inspect", "--data", write_images("scans"), "--patcher", "crop-five:size=40")
    assert "12 images in 2 classes" in shown.out
    assert "FAILED" not in shown.out
    assert Image.open("harness-inspect.png").width > 500


@pytest.mark.parametrize("fact", ["size", "format", "depth", "dpi", "JPEG tables"])
def test_inspect_names_the_metadata_that_gives_the_label_away(fact):
    for index, path in enumerate(sorted(write_images("scans", groups=12).rglob("*.png"))):
        pixels, odd = np.asarray(Image.open(path)), path.parts[1] == "b"
        path.unlink()
        if fact == "size":
            save(path, np.pad(pixels, index))
        elif fact == "JPEG tables":
            save(path.with_suffix(".jpg"), pixels, quality=80 + 10 * odd)
        else:
            path = path.with_suffix(".tif") if odd and fact == "format" else path
            pixels = pixels * np.uint16(256) if odd and fact == "depth" else pixels
            save(path, pixels, **({"dpi": (300 + 300 * odd,) * 2} if fact == "dpi" else {}))
    assert f"{fact} alone sorts 100%" in command("inspect", "--data", "scans").out


def test_inspect_names_duplicates():
    write_images("scans")
    shutil.copy("scans/a/page0/scan.png", "scans/b/page3/copy.png")
    shown = command("inspect", "--data", "scans").out
    assert "b/page3/copy.png = a/page0/scan.png (with different labels)" in shown
    assert "5 groups" in shown
