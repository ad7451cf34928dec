"""Stray and damaged files among the results."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from harness.core.records import Split
from harness.store.results import Store
from support.results import make_result, put_result
from support.study import changed


@pytest.fixture
def stored(workdir):
    result = make_result("a", 0.8, repeats=1)
    put_result(Store(), result)
    return result, Store().root / result.setup.key


@pytest.mark.parametrize("name", ["1-1 (copy).npz", "._1-1.npz", "1-1.npz.bak", "notes.npz"])
def test_a_stray_file_is_no_fold(stored, name):
    result, folder = stored
    shutil.copy(folder / "1-1.npz", folder / name)
    put_result(Store(), result)
    assert [len(each.folds) for each in Store().current()] == [5]


def test_a_copied_folder_or_entry_is_no_result(stored):
    result, folder = stored
    shutil.copytree(folder, f"{folder} (copy)")
    (folder.parent / "current/._x").write_bytes(b"\x00\x05\xff")
    assert Store().all_keys() == Store().current_keys() == [result.setup.key]


def test_a_fold_under_another_folds_name_is_not_counted(stored):
    _, folder = stored
    other = make_result("b", 1.0, repeats=1)
    put_result(Store(), other)
    shutil.copy(folder / "1-1.npz", folder / "1-2.npz")
    shutil.copy(folder.parent / other.setup.key / "1-3.npz", folder / "1-3.npz")
    with pytest.warns(UserWarning, match="damaged"):
        assert [fold.fold for fold in Store().folds(folder.name)] == [1, 4, 5]


@pytest.mark.parametrize("content", [b"", b"\xff\xfe\x00", b"\x00" * 24, b"../elsewhere"])
def test_a_damaged_current_entry_loses_nothing(stored, content):
    result, folder = stored
    (folder.parent / "current" / result.setup.identity).write_bytes(content)
    assert [each.setup.key for each in Store().current()] == [result.setup.key]
    assert Store().is_current(result.setup)


def test_a_fold_of_another_split_is_missing(stored):
    result, folder = stored
    split = Split(1, 1, np.arange(4), np.arange(0), np.arange(4, 8))
    Store().put(folder.name, replace(result.folds[0], split=split.digest))
    other = replace(split, test=np.arange(4, 9))
    assert Store().missing(folder.name, [split]) == []
    assert Store().missing(folder.name, [other]) == [other]


def test_a_result_with_better_groups_replaces_the_leaky_one(stored):
    leaky, _ = stored
    grouped = changed(make_result("a", 0.5, code="new"), identity="0" * 24, grouping="pages")
    asked_otherwise = changed(
        make_result("a", 0.5, code="other"), identity="1" * 24, grouping="days", group_by="day"
    )
    put_result(Store(), grouped)
    put_result(Store(), asked_otherwise)
    assert {each.setup.grouping for each in Store().current()} == {"pages", "days"}
    assert leaky.setup.key in Store().all_keys()
