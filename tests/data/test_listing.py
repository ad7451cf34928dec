import unicodedata
from datetime import datetime

import pytest

from harness import InputError, Record
from harness.data import folders
from harness.data.listing import (
    UNGROUPED,
    class_order,
    image_files,
    list_records,
    listing_of,
    regroup,
)


def tree(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def groups(listing):
    return [record.group for record in listing.records]


def test_subfolders_are_classes_and_junk_is_not(workdir):
    accented = unicodedata.normalize("NFD", "é b/scan 1.TIF")
    junk = [".DS_Store", "a/Thumbs.db", "a/._x.png", "__MACOSX/a/x.png", "notes/readme.txt"]
    junk += ["a/.ipynb_checkpoints/x.png", "a/@eaDir/x.png", "overview.png", "a/x.NEF"]
    tree(workdir, "a/x.png", accented, *junk)
    (workdir / "a/loop").symlink_to(workdir)
    listing = list_records(workdir.relative_to(workdir))
    assert [(r.name, r.label) for r in listing.records] == [
        ("a/x.png", "a"),
        ("é b/scan 1.TIF", "é b"),
    ]
    assert all(r.path.is_absolute() and r.path.is_file() for r in listing.records)
    assert (listing.grouping, groups(listing)) == (UNGROUPED, [None, None])


def test_an_unreadable_kind_of_image_is_listed_so_as_to_be_refused(tmp_path):
    assert len(list_records(tree(tmp_path, "a/x.png", "b/x.png", "b/y.heic")).records) == 3


def test_deeper_folders_are_groups_across_classes(tmp_path):
    tree(tmp_path, "2007/p1.tif/a.png", "2007/p2/x/a.png", "2012/P 2/a.png", "2012/p1.tif/a.png")
    listing = list_records(tmp_path)
    assert (listing.grouping, groups(listing)) == ("subfolders", ["p1.tif", "P 2", "P 2", "p1.tif"])


def test_mixed_depth_is_refused_until_groups_are_given(tmp_path):
    tree(tmp_path, "a/p1/p1_1.png", "a/p1_2.png", "b/p2/p2_1.png")
    with pytest.raises(InputError, match=r"could leak.*\n  a/p1_2\.png"):
        list_records(tmp_path)
    assert groups(list_records(tmp_path, r"^p\d")) == ["p1", "p1", "p2"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a/x.png"], "only the class 'a'"),
        (["a/x.png", "b/x.png", "manifest.xlsx"], "save it as manifest.csv"),
        (["x.png", "y.png"], "no subfolder holds an image"),
        (["HP 1/x.png", "hp1/x.png", "b/x.png"], "'HP 1' and 'hp1'"),
    ],
)
def test_bad_folders(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        list_records(tree(tmp_path, *names))


def test_the_limit_on_images(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "MAX_IMAGES", 2)
    with pytest.raises(InputError, match="limit of 2 images"):
        list_records(tree(tmp_path, "a/1.png", "a/2.png", "b/1.png"))


PEOPLE = listing_of(
    Record(name, name[:4], "g" + name[-5], columns={"Person ID": person, "note": note})
    for name, person, note in [
        ("2007/s1/p1_a.png", "Ann", "x"),
        ("2007/s2/p2_b.png", "Bob", ""),
        ("2012/s2/p1_c.png", "ann ", "y"),
    ]
)


@pytest.mark.parametrize(
    ("group_by", "expected", "words"),
    [
        ("image", [None] * 3, UNGROUPED),
        ("person_id", ["Ann", "Bob", "Ann"], "column 'Person ID'"),
        ("group", ["ga", "gb", "gc"], "column 'group'"),
        (r"\d+", ["1", "2", "1"], "file names"),
        (r"^(p\d)_.", ["p1", "p2", "p1"], "file names"),
        (r"/(s\d)/", ["s1", "s2", "s2"], "paths"),
    ],
)
def test_group_by(group_by, expected, words):
    listing = regroup(PEOPLE, group_by)
    assert groups(listing) == expected
    assert words in listing.grouping


@pytest.mark.parametrize(
    ("group_by", "message"),
    [
        ("notes", "Did you mean 'note'"),
        ("note", "2007/s2/p2_b.png"),
        ("p1_.", "2007/s2/p2_b.png"),
        ("png", "one group"),
        ("(p", "nor a regular expression"),
    ],
)
def test_bad_group_by(group_by, message):
    with pytest.raises(InputError, match=message):
        regroup(PEOPLE, group_by)


def dated(**years):
    return listing_of(
        Record(f"{label}{i}", label, time=year and datetime(year, 1, 1))
        for label, each in years.items()
        for i, year in enumerate(each)
    )


def test_classes_are_ordered_by_time_or_statement_and_never_by_name():
    assert class_order(dated(new=[2010, 2012], old=[2007, 2010]), ()) == (("old", "new"), True)
    assert class_order(dated(new=[2008, 2012], old=[2007, 2010]), ()) == (("new", "old"), False)
    assert class_order(dated(a=[2007], b=[2007]), ()) == (("a", "b"), False)
    assert class_order(dated(a=[2007], b=[None]), ()) == (("a", "b"), False)
    assert class_order(PEOPLE, ()) == (("2007", "2012"), False)
    assert class_order(dated(a=[2007], b=[2012]), ["B", "a"]) == (("b", "a"), True)


@pytest.mark.parametrize("order", [["2007"], ["2007", "2007", "2012"], ["2007", "2021"]])
def test_a_stated_order_names_each_class_once(order):
    with pytest.raises(InputError, match="order"):
        class_order(PEOPLE, order)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (Record("a", "y"), "occur twice"),
        (Record("b", 1), "as text"),
        (Record("b", "y", "g"), "could leak"),
        (Record("b", "X"), "case or spacing"),
    ],
)
def test_a_plugins_records_are_checked(record, message):
    with pytest.raises(InputError, match=message):
        listing_of([Record("a", "x"), record])


def test_image_files(tmp_path):
    tree(tmp_path, "in/b.png", "in/deep/a.JPG", "in/._b.png", "in/x.txt", "scan", "none/x.txt")
    found = image_files([tmp_path / name for name in ["scan", "in", "in/b.png", "in/._b.png"]])
    assert found == [tmp_path / name for name in ["scan", "in/b.png", "in/deep/a.JPG"]]
    with pytest.raises(InputError, match=r"gone\n.*lost"):
        image_files([tmp_path / "gone", tmp_path / "lost"])
    with pytest.raises(InputError, match="no image"):
        image_files([tmp_path / "none"])
