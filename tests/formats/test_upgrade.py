"""Running again in a folder that holds results of format 1."""

import shutil
from pathlib import Path

from harness.store.results import Store
from support.runs import command, rows


def test_new_results_pair_with_the_old_ones_and_replace_their_own(workdir):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), workdir)
    before = {row["method"]: row for row in rows("results")}
    old = before["lbp-svm"]
    words = ("--data", old["dataset"], "--patcher", old["patcher"], "--repeats", 1)
    done = command("run", *words, "--method", "lbp-svm", "--method", "majority")
    assert done.code == 0, done.err
    after = {row["method"]: row for row in rows("results")}
    assert len(rows("results")) == len(after) == len(before) + 1
    assert after["defect-count"] == before["defect-count"]
    assert after["lbp-svm"]["key"] != old["key"]
    assert len(Store().result(old["key"]).folds) == 5
    pairs = {(row["first_method"], row["second_method"]) for row in rows("compare")}
    assert ("defect-count", "majority") in pairs
