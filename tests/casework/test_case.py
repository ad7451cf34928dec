"""The tutorial's case, on simulated printers, and what else its model is asked."""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import harness
from harness.store.results import Store
from support.runs import command, rows, save

TUTORIAL = Path(__file__).parents[2] / "docs" / "casework.md"
LETTER = Path("questioned/letter/1.png")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("case")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        blocks = re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text(), re.S)
        for line in "".join(blocks).splitlines():
            if line.startswith("harness"):
                done = command(*shlex.split(line)[1:])
                assert done.code == 0, done.out + done.err
            else:
                subprocess.run(line, shell=True, check=True)
    return folder


@pytest.fixture(autouse=True)
def case(finished, workdir):
    for name in "model", "questioned":
        shutil.copytree(finished / name, name)


def test_the_tutorial_ends_as_it_says(finished):
    letter, *strangers = rows("predict", "model", "questioned")
    assert (letter["verdict"], letter["label"]) == ("named", "printer02")
    assert letter["sha256"] == hashlib.sha256(LETTER.read_bytes()).hexdigest()
    assert 0 < letter["log10_lr"] <= np.log10(1 + 10)  # Five printers make ten pairs.
    assert [(row["verdict"], row["label"]) for row in strangers] == [("unknown", None)] * 2
    assert all(row["log10_lr"] < 0 for row in strangers)
    assert [row["log10_lr"] > 0 for row in rows("match", "model", "questioned")] == [0, 0, 1]
    for report in "case.html", "pairs.html":
        assert letter["sha256"] in (finished / report).read_text()


def test_every_file_has_a_row_and_no_altered_copy_is_named():
    page = Image.open(LETTER)
    page.save("compressed.jpg", quality=90)
    copies = {
        "compression": Image.open("compressed.jpg"),
        "resolution": page.resize((160, 160)).crop((0, 0, 128, 128)),
        "content": Image.fromarray(np.asarray(page) // 4),
        "blank": Image.new("L", (128, 128), 255),
    }
    for aspect, copy in copies.items():
        save(Path("odd", f"{aspect}.tif"), np.asarray(copy))
    Path("odd/notes.txt").write_text("Seized on Monday.")
    found = {Path(row["path"]).stem: row for row in rows("predict", "model", "odd")}
    assert found.pop("notes")["verdict"] == "refused"
    for aspect, row in found.items():
        assert (row["verdict"], row["label"], row["log10_lr"]) == ("inconclusive", None, None)
        assert aspect in row["reason"]
    Path("odd/cut.png").write_bytes(LETTER.read_bytes()[:300])
    Path("odd/lost.png").symlink_to("nowhere")
    os.mkfifo("odd/pipe.png")
    done = command("predict", "model", "odd", "--format", "json")
    assert done.code == 2
    assert [row["verdict"] for row in json.loads(done.out)].count("refused") == 4


def test_a_model_of_format_2_names_as_before_and_weighs_no_pair():
    before, card = rows("predict", "model", LETTER), Path("model/model.json")
    card.write_text(json.dumps(json.loads(card.read_text()) | {"format": 2}))
    assert rows("predict", "model", LETTER) == before
    for pair in rows("match", "model", "questioned"):
        assert pair["log10_lr"] is None and "Train it again" in pair["reason"]


def test_copies_and_training_images_get_no_ratio(finished):
    shutil.copy(LETTER, "copy.png")
    pixels = np.asarray(Image.open(LETTER)).copy()
    pixels[0, 0] ^= 1
    save(Path("retouched.png"), pixels)
    seen = finished / "reference/printer01/page01/1.png"
    found = harness.match("model", [LETTER, "copy.png", "retouched.png", seen])
    assert found["log10_lr"].isna().all()
    for reason, words in zip(found["reason"], ["identical", "a copy", "training"], strict=False):
        assert words in reason
    [row] = harness.predict("model", seen).to_dict("records")
    assert (row["label"], row["log10_lr"], row["seen_in_training"]) == ("printer01", None, True)
    assert "2 to 500 images" in command("match", "model", LETTER).err


def test_training_again_reuses_the_folds_and_quotes_a_failed_audit(finished, monkeypatch, tmp_path):
    monkeypatch.chdir(finished)
    before = [fold.finished for result in Store().current() for fold in result.folds]
    failed = {"check": "overall", "subject": "method", "passed": False, "detail": "Brightness."}
    Store().put_audit(Store().current_keys()[0], [failed])
    rates = harness.train("reference", "lbp-svm", tmp_path / "again", quiet=True)
    assert [fold.finished for result in Store().current() for fold in result.folds] == before
    assert {"wrong", "missed", "unknown_named", "false_match"} <= set(rates["rate"])
    shown = command("predict", tmp_path / "again", "questioned").out
    assert re.search(r"named .* failed its audit", shown)
    assert re.search(r"letter.*\nnamed printer02\. .*\nlog10_lr [.\d]+, nearest printer02", shown)
    assert re.search(r"got a name.*\n.*FAILED its audit.*Brightness", shown)


def test_a_report_replaces_only_a_report():
    Path("notes.html").write_text("<p>My notes</p>")
    for words in ("predict", "model", "questioned"), ("match", "model", "questioned"):
        assert "did not write it" in command(*words, "--report", "notes.html").err
        assert "is a folder" in command(*words, "--report", "model").err
        assert command(*words, "--report", "report.html").code == 0
    assert Path("notes.html").read_text() == "<p>My notes</p>"


@pytest.mark.parametrize("width", [390, 1280])
def test_the_report_in_a_browser(page, width):
    name = "<img src=x onerror=alert(1)>{{7 * 7}}" + "long" * 30 + ".png"
    shutil.copy(LETTER, Path("questioned", name))
    page.set_viewport_size({"width": width, "height": 800})
    for ask in harness.predict, harness.match:
        ask("model", "questioned", report="report.html")
        page.goto(Path("report.html").absolute().as_uri())
        assert name in page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


@pytest.mark.acceptance
def test_a_model_trained_on_compressed_copies_judges_them_by_their_own_rates(finished):
    rates = harness.train(finished / "reference", "lbp-svm:augment=jpeg", "robust", jobs=1)
    assert "degraded" in set(rates["validation"])
    Image.open(LETTER).save("letter.jpg", quality=85)
    Image.open(LETTER).resize((160, 160)).crop((0, 0, 128, 128)).save("enlarged.png")
    found = harness.predict("robust", [LETTER, "letter.jpg", "enlarged.png"], report="case.html")
    assert found["label"].tolist()[:2] == ["printer02"] * 2
    assert found["reason"].str.contains("degraded training copies").tolist() == [False, True, False]
    assert found["verdict"][2] == "inconclusive"
