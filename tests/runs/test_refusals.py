"""Bad input gets one message and exit 2, before anything is trained."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from support.runs import DEBUG, command, fits, save, write_images


@pytest.fixture(autouse=True)
def scans(workdir):
    return write_images("scans")


def refusal(*words, data="scans"):
    done = command("run", "--plugin", DEBUG, "--data", data, "--method", "debug", *words)
    assert done.code == 2
    assert "Traceback" not in done.err
    assert not fits()
    assert not Path("mlflow.db").exists()
    return done.err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--method lpb-svm", "Did you mean 'lbp-svm'"),
        ("--method age-cnn:epoch=3", "Did you mean 'epochs'"),
        ("--data nowhere", "no folder, manifest or dataset 'nowhere'"),
        ("--grid fulll", "Did you mean 'full'"),
        ("--plugin absent.py", "absent.py does not exist"),
        ("--patcher tiles:size=300", "a/page0/scan.png"),
        ("--patcher crop-ten:size=200 --method age-cnn --memory 4", "GB of CPU memory"),
        ("--patcher tiles:size=8 --method age-cnn", "28 px"),
        ("--folds 7", "--folds 6"),
        ("--folds 1", "--folds 1"),
        ("--jobs 0", "--jobs 0"),
        ("--channel gren", "Did you mean 'green'"),
        ("--order a,c", "no class 'c'"),
    ],
)
def test_a_bad_option(words, cause):
    assert cause in refusal(*words.split())


def test_all_unreadable_images_are_named_at_once(scans):
    cut = scans / "a/page1/scan.png"
    cut.write_bytes(cut.read_bytes()[:2000])
    (scans / "b/page4/scan.png").write_bytes(b"")
    message = refusal()
    assert "a/page1/scan.png" in message
    assert "b/page4/scan.png" in message


def test_one_class_is_too_few_to_compare_or_to_train_a_classifier(scans):
    shutil.rmtree(scans / "b")
    assert "only the class 'a'" in refusal("--method", "prnu")
    done = command("train", "--data", "scans", "--method", "lbp-svm", "--out", "model")
    assert done.code == 2
    assert "at least 2 classes" in done.err


def test_mixed_sizes_stop_a_position_bound_method_only(scans):
    save(scans / "b/page2/scan.png", np.zeros((208, 230), np.uint8))
    assert "b/page2/scan.png: 230x208" in refusal("--method", "prnu:sensor=line")
    whole = ("--patcher", "whole", "--method", "brightness", "--repeats", 1)
    assert command("run", "--data", "scans", *whole).code == 0


def test_one_image_too_small_for_the_features(scans):
    save(scans / "b/page2/scan.png", np.zeros((2, 230), np.uint8))
    assert "one has 2" in refusal("--patcher", "whole", "--method", "rich-svm")


def test_crops_without_groups_wait_for_group_by():
    rng = np.random.default_rng(0)
    for index in range(24):
        name = f"crops/{'ab'[index % 2]}/page{index // 4}_{index}.png"
        save(Path(name), rng.integers(0, 256, (51, 51), np.uint8))
    assert "--group-by" in refusal(data="crops")
    plan = command(
        "run", "--data", "crops", "--group-by", r"page\d+", "--method", "majority", "--dry-run"
    )
    assert plan.code == 0
    assert "6 groups" in plan.out
    assert "whole" in plan.out


def test_a_dry_run_lists_what_cannot_apply_and_stores_no_result():
    plan = command("run", "--data", "scans", "--patcher", "*", "--method", "majority", "--dry-run")
    assert plan.code == 0
    assert "spiral-eight" in plan.out.partition("Skipped:")[2]
    assert all(word in plan.out for word in ("Roughly", "memory", "disk"))
    assert not Path(".harness/results").exists()
