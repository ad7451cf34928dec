import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.runs import DEBUG, command, rows, save, write_images

pytestmark = pytest.mark.usefixtures("workdir")
TILES = ("--patcher", "tiles:size=64")


def train(*words):
    done = command("train", "--out", "model", *words)
    assert done.code == 0, done.err


def test_too_few_images_give_only_the_nearest_class_here_and_through_mlflow():
    import mlflow.pyfunc
    import pandas as pd

    configuration = ("--data", write_images("scans"), *TILES, "--method", "lbp-svm")
    train(*configuration)
    shutil.rmtree(".harness")
    found = rows("predict", "model", write_images("new", groups=2, seed=1), "scans/a/page0")
    assert [(row["nearest"], row["seen_in_training"]) for row in found] == [
        *[("a", False)] * 2, *[("b", False)] * 2, ("a", True),
    ]  # fmt: skip
    claims = {(row["verdict"], row["label"], row["log10_lr"]) for row in found}
    assert claims == {("inconclusive", None, None)}
    shown = command("predict", "model", "new").out
    assert "too few to measure its errors" in shown
    assert "%" not in shown
    paths = pd.DataFrame({"path": [row["path"] for row in found]})
    assert mlflow.pyfunc.load_model("model").predict(paths).to_dict("records") == found
    assert "already exists" in command("train", "--out", "model", *configuration).err


def test_periods_come_in_order_and_unfair_images_are_refused():
    small = "sim-ageing:periods=3,people=9,height=220,width=210"
    command("simulate", small, "--out", "scans")
    train("--data", small, "--method", "defect-likelihood", "--folds", 2, "--jobs", 1)
    shuffled = [f"scans/{year}/person01/1.png" for year in (2003, 2001, 2002)]
    found = rows("predict", "model", *shuffled)
    assert [row["path"] for row in found] == sorted(shuffled)
    assert all(row["earliest"] <= Path(row["path"]).parts[1] <= row["latest"] for row in found)
    pixels = np.asarray(Image.open(shuffled[0]))
    save(Path("odd/narrow.png"), pixels[:, 1:].copy())
    save(Path("odd/deep.png"), pixels * np.uint16(256))
    done = command("predict", "model", "odd", shuffled[0], "--format", "json")
    assert done.code == 2
    assert [row["verdict"] == "refused" for row in json.loads(done.out)] == [False, True, True]
    assert "narrow.png: Its size is 209x220" in done.err
    assert "deep.png: It has 16 bits" in done.err


def test_a_built_in_model_never_runs_a_pickle():
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("sprung"),)

    train("--data", write_images("scans"), "--method", "majority")
    card = json.loads(Path("model/model.json").read_text())
    np.savez("model/fitted.npz", _shares=np.array([Trap()]))
    assert "damaged" in command("predict", "model", "scans").err
    Path("model/fitted.pkl").write_bytes(pickle.dumps(Trap()))
    Path("model/model.json").write_text(json.dumps(card | {"state": {"pickled": True}}))
    assert "not opened" in command("predict", "model", "scans").err
    assert not Path("sprung").exists()
    Path("model/model.json").write_text(json.dumps({"format": 99}))
    assert "Upgrade" in command("predict", "model", "scans").err


def test_a_plugins_model_needs_the_code_that_trained_it():
    import mlflow.pyfunc

    shutil.copy(DEBUG, "mine.py")
    train("--data", write_images("scans"), *TILES, "--method", "debug", "--plugin", "mine.py")
    found = rows("predict", "model", "scans", "--plugin", "mine.py")
    assert "--plugin model/code/mine.py" in command("predict", "model", "scans").err
    Path("mine.py").write_text(f"# A comment.\n{DEBUG.read_text()}")
    assert rows("predict", "model", "scans", "--plugin", "mine.py") == found
    Path("mine.py").write_text(DEBUG.read_text().replace(".std(", ".var("))
    assert "another version" in command("predict", "model", "scans", "--plugin", "mine.py").err
    assert rows("predict", "model", "scans", "--plugin", "model/code/mine.py") == found
    assert mlflow.pyfunc.load_model("model").predict(["scans"]).to_dict("records") == found


def test_an_image_that_nothing_dates_gets_no_label():
    train("--data", write_images("scans"), "--method", "defect-count")
    [row] = rows("predict", "model", "scans/a/page0")
    assert (row["verdict"], row["nearest"]) == ("inconclusive", None)
    assert "nothing in it that tells apart a, b" in row["reason"]


def test_a_model_is_saved_through_a_link_and_its_damage_is_named():
    Path("elsewhere").mkdir()
    Path("model").symlink_to("elsewhere")
    train("--data", write_images("scans"), "--method", "majority")
    assert len(rows("predict", "elsewhere", "scans")) == 12
    Path("model/seen.npy").write_bytes(Path("model/seen.npy").read_bytes()[:150])
    done = command("predict", "model", "scans")
    assert (done.code, "seen.npy is damaged" in done.err) == (2, True)


def test_two_devices_are_named_and_the_model_says_what_it_cannot_measure():
    configuration = ("--data", write_images("scans", groups=10), *TILES, "--plugin", DEBUG)
    train(*configuration, "--method", "debug", "--folds", 2, "--jobs", 1)
    new = write_images("new", classes=("a", "b", "c"), groups=3, seed=1), "--plugin", DEBUG
    found = rows("predict", "model", *new)
    assert {(Path(row["path"]).parts[1], row["label"]) for row in found if row["label"]} == {
        ("a", "a"), ("b", "b"),
    }  # fmt: skip
    save(Path("corner.png"), np.asarray(Image.open("new/c/page0/scan.png"))[:70, :70])
    [corner] = rows("predict", "model", "corner.png", "--plugin", DEBUG)
    assert corner["verdict"] != "unknown"
    assert "only 1 sample, and the training images gave 9" in corner["reason"]
    assert "how often a third device gets a name is not" in command("predict", "model", *new).out
    assert {row["log10_lr"] for row in rows("match", "model", *new)} == {None}
    assert "needs four devices" in command("match", "model", *new).out
