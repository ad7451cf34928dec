"""The mistakes as a table, and as pictures of exactly the images that were tested."""

import base64
import io
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harness.analysis.mistakes import mistake_rows
from harness.core.dataset import Record
from harness.data.image_index import save_index
from harness.data.pixels import Origin, load_pixels
from harness.report.page import write_report
from harness.store.results import Store
from support.results import make_catalogue, make_result
from support.runs import command, save, write_images


def test_mistakes_come_once_each_and_the_most_confident_first():
    result = make_result("a", 1, catalogue=make_catalogue("abc"), repeats=3)
    assert mistake_rows(result.folds, result.catalogue) == []
    planted = {
        0: [[0.3, 0.7, 0], [0.1, 0, 0.9], [0.4, 0.6, 0]],
        1: [[0, 1, 0], [0.95, 0.05, 0], [0, 1, 0]],
        2: [[0.5, 0, 0.5], [0.5, 0, 0.5], [0, 0, 1]],
    }
    for fold in result.folds:
        for image, scores in planted.items():
            fold.scores[fold.tested == image] = scores[fold.repeat - 1]
    assert [tuple(row.values()) for row in mistake_rows(result.folds, result.catalogue)] == [
        ("b/1.png", "b", "a", 0.9, 1, 3, "p0"),
        ("a/0.png", "a", "b", 0.466667, 3, 3, "p0"),
        ("c/2.png", "c", None, 0, 2, 3, "p0"),
    ]


def pictures(path="harness-report.html"):
    """The mean grey of each picture in a report, by its file's name."""
    pattern = r'<img alt="([^"]*)" src="data:image/jpeg;base64,([^"]*)"'
    return {
        name: round(np.mean(Image.open(io.BytesIO(base64.b64decode(content)))))
        for name, content in re.findall(pattern, Path(path).read_text("utf-8"))
    }


def test_a_picture_is_the_tested_image_or_is_said_to_be_gone(workdir, monkeypatch):
    monkeypatch.setattr("harness.report.page.plots", lambda *_: [])
    store, result = Store(), make_result("a", 0.6)
    names = result.catalogue.names.tolist()
    for grey, name in enumerate(names):
        save(Path(name), np.full((40, 30), 2 * grey, np.uint8))
    origin = Origin.of([Record(name, "", path=Path(name)) for name in names], None, "grey")
    save_index(store, result.catalogue, origin, load_pixels(origin, store.cache))

    def shown():
        write_report([result], Path("report.html"), store)
        return pictures("report.html"), "no picture" in Path("report.html").read_text("utf-8")

    worst = [row["path"] for row in mistake_rows(result.folds, result.catalogue)[:12]]
    tested = {name: 2 * names.index(name) for name in worst}
    assert shown() == (tested, False)
    save(Path(worst[0]), np.full((40, 30), 255, np.uint8))
    Path(worst[1]).unlink()
    assert shown() == (tested, False)
    store.cache.clear()
    assert shown() == ({name: tested[name] for name in worst[2:]}, True)
    next(store.home.glob("images/*")).write_bytes(b"damaged")
    assert shown() == ({}, True)


@pytest.mark.acceptance
def test_a_run_shows_pictures_and_brings_lost_ones_back(workdir):
    run = ["run", "--data", write_images("images"), "--method", "majority", "--repeats", 1]
    assert command(*run).code == 0
    assert len(shown := pictures()) >= 6
    shutil.rmtree(".harness/images")
    assert command("report").code == 0 and not pictures()
    assert command(*run).code == 0 and pictures() == shown
