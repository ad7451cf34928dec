import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from PIL import Image

from harness.analysis.audit.evidence import evidence_map
from harness.analysis.audit.permutation import permute
from harness.analysis.audit.survey import choose_images
from support.runs import DEBUG, command, fits, rows, save, write_images

pytestmark = pytest.mark.usefixtures("workdir")


AGEING = "sim-ageing:pattern=0,stripes=0,bias=1,height=128,width=128,scans=1"
OLD_CHECKS = {"brightness", "content", "permutation", "metadata", "duplicates"}
OLD_NOTES = {"jpeg", "noise", "shift", "position", "limits"}


def test_the_verdict_is_the_same_everywhere_and_the_report_keeps_other_datasets():
    assert command("run", "--data", write_images("scans"), "--method", "majority").code == 0
    found = rows("audit", "--data", AGEING, "--method", "defect-count")
    by_check = {row["check"]: row for row in found}
    assert len(by_check) == len(found)
    assert by_check.keys() >= OLD_CHECKS
    assert {row["check"] for row in found if row["informational"]} == OLD_NOTES
    assert (by_check["brightness"]["subject"], by_check["brightness"]["passed"]) == ("data", False)
    assert (by_check["overall"]["subject"], by_check["overall"]["passed"]) == ("method", True)
    assert "sitting" in by_check["limits"]["detail"]

    audits = {row["method"]: row["audit"] for row in rows("results")}
    assert audits == {"defect-count": "passed", "majority": None}
    report = Path("harness-report.html").read_text()
    assert "majority" in report
    assert by_check["overall"]["detail"] in report
    assert "Where defect-count looks" in report
    with closing(sqlite3.connect("mlflow.db")) as database:
        audited = "select run_uuid from tags where key = 'audit'"
        tags = dict(database.execute(f"select key, value from tags where run_uuid = ({audited})"))
    assert (tags["audit"], tags["audit.brightness"], tags["audit.jpeg"]) == (
        "passed",
        "found",
        "note",
    )
    assert tags["mlflow.note.content"].startswith("**Audit: passed.**")


@pytest.mark.acceptance
def test_an_audit_fits_two_cross_validations_and_one_when_the_folds_are_stored():
    words = ("audit", "--data", write_images("scans"), "--method", "debug", "--plugin", DEBUG)
    limits = next(row for row in rows(*words) if row["check"] == "limits")
    assert "sitting" not in limits["detail"]
    assert len(fits()) == 10
    rows(*words)
    assert len(fits()) == 15


@pytest.mark.acceptance
def test_permutations_refit_on_request():
    found = rows("audit", "--data", AGEING, "--method", "defect-count", "--permutations", 19)
    [row] = [row for row in found if row["check"] == "permutation"]
    assert row["passed"] is True
    assert "Refitted on 19 shuffles" in row["detail"]


def test_the_evidence_map_finds_the_one_pixel_that_a_method_reads():
    image = np.full((64, 80), 100, np.uint8)
    image[20, 75] = 200
    found = evidence_map(0, image, 1, lambda pixels: np.array([150.0, pixels[20, 75]]))
    assert np.argwhere(found.support).tolist() == [[2, 7]]
    assert found.support[2, 7] == 100


def test_a_large_dataset_is_audited_on_the_same_groups_in_every_class():
    labels, groups = np.arange(6000) % 3, np.arange(6000) // 12
    chosen = choose_images(labels, groups, 300, np.random.default_rng(0))
    by_class = [sorted(groups[chosen][labels[chosen] == label]) for label in range(3)]
    assert by_class[0] == by_class[1] == by_class[2]
    assert len(set(by_class[0])) == 100


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 8)), min_size=1), st.integers(0, 99))
def test_a_permutation_keeps_the_structure_of_the_groups(images, seed):
    labels, groups = np.array(images).T
    shuffled = permute(labels, groups, np.random.default_rng(seed))

    def structure(of):
        held = {g: sorted(of[groups == g]) for g in set(groups)}
        mixed = {g: each for g, each in held.items() if len(set(each)) > 1}
        return mixed, sorted(each[0] for g, each in held.items() if g not in mixed)

    assert structure(shuffled) == structure(labels)


def test_inspect_describes_clean_data_and_draws_the_patches():
    shown = command("inspect", "--data", write_images("scans"), "--patcher", "crop-five:size=40")
    assert "12 images in 2 classes" in shown.out
    assert "found" not in shown.out
    assert Image.open("harness-inspect.png").width > 500


def test_inspect_replaces_its_own_pictures_and_no_other_file():
    write_images("scans")
    scan = Path("scans/a/page0/scan.png")
    before = scan.read_bytes()
    refused = command("inspect", "--data", "scans", "--out", scan)
    assert (refused.code, scan.read_bytes()) == (2, before)
    assert "harness did not write it" in refused.err
    for _ in range(2):
        assert command("inspect", "--data", "scans", "--out", "patches.pdf").code == 0
    Figure().savefig("harness-inspect.png")  # As release 0.2.0 left it.
    assert command("inspect", "--data", "scans").code == 0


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
