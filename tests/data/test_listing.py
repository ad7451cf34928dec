import unicodedata
from datetime import datetime

import pytest

from harness import InputError, Record
from harness.data import files
from harness.data.files import given_files
from harness.data.listing import (
    UNGROUPED,
    class_order,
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
    assert listing.left_out == ("a/x.NEF", "notes/readme.txt", "overview.png")


@pytest.mark.parametrize("name", ["x.xcf", "x.MOV", "p1/x.0001", "x"])
def test_a_class_of_unknown_files_is_refused(tmp_path, name):
    with pytest.raises(
        InputError, match=rf"no file that ends like an image.*\n  c \(holds c/{name}"
    ):
        list_records(tree(tmp_path, "a/x.png", "b/x.png", f"c/{name}"))


def test_unknown_files_and_empty_classes_are_named(tmp_path):
    (tree(tmp_path, "a/x.png", "a/y.xcf", "b/x.png") / "c").mkdir()
    assert list_records(tmp_path).left_out == ("a/y.xcf", "c/")


@pytest.mark.parametrize("name", ["c", "a/page2", "a/y.png"])
@pytest.mark.parametrize("circular", [False, True])
def test_a_link_to_nowhere_is_refused(tmp_path, name, circular):
    link = tree(tmp_path, "a/x.png", "b/x.png") / name
    link.symlink_to(link if circular else tmp_path / "unmounted")
    with pytest.raises(InputError, match=f"lead nowhere.*\n  {name}"):
        list_records(tmp_path)


@pytest.mark.parametrize("layout", ["{split}/{label}/{rest}", "{label}/{split}/{rest}"])
@pytest.mark.parametrize("splits", [["train", "val", "test"], ["Training Set", "Test_set"]])
@pytest.mark.parametrize(("rest", "group"), [("x.png", None), ("p1/x.png", "p1")])
def test_split_folders_are_neither_classes_nor_groups(tmp_path, layout, splits, rest, group):
    expected = {
        layout.format(split=split, label=label, rest=rest): (label, group, {"split": split})
        for split in splits
        for label in "AB"
    }
    records = list_records(tree(tmp_path, *expected)).records
    assert {r.name: (r.label, r.group, r.columns) for r in records} == expected


def test_unlabelled_test_images_are_named_and_one_class_may_be_called_test(tmp_path):
    listing = list_records(tree(tmp_path / "1", "train/A/x.png", "train/B/x.png", "test/y.png"))
    assert (class_order(listing)[0], listing.left_out) == (("A", "B"), ("test/y.png",))
    listing = list_records(tree(tmp_path / "2", "reference/x.png", "test/x.png"))
    assert class_order(listing)[0] == ("reference", "test")


@pytest.mark.parametrize("name", ["x.HIF", "x.fts", "x.MPO", "x.PDF", "x.jp2", "x.dng", "x.CR3"])
def test_one_form_of_each_image_is_used(tmp_path, name):
    listing = list_records(
        tree(tmp_path, "a/x.jpg", f"a/{name}", f"b/{name}", "c/x.heic", "c/x.nef")
    )
    assert [record.name for record in listing.records] == ["a/x.jpg", f"b/{name}", "c/x.heic"]
    assert listing.left_out == (f"a/{name}", "c/x.nef")


def test_an_unreadable_kind_of_image_is_listed_so_as_to_be_refused(tmp_path):
    assert len(list_records(tree(tmp_path, "a/x.png", "b/x.png", "b/y.avif")).records) == 3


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
        (["a/x.png", "b/x.png", "manifest.xlsx"], "cannot be read as a spreadsheet"),
        (["a/x.png", "b/x.png", "manifest.xlsx", "manifest.tsv"], "several manifests"),
        (["x.png", "y.png"], "no subfolder holds an image.*such as x.png, give --label-by"),
        (["x.png", "labels.csv"], "no subfolder holds an image.*--data .*labels.csv"),
        (["train/x.png", "test/y.png"], "no subfolder of test, train holds"),
        (["train/a/x.png", "test/b/y.png", "more/a/z.png"], "unclear what these are.*\n  more"),
        (["HP 1/x.png", "hp1/x.png", "b/x.png"], "'HP 1' and 'hp1'"),
    ],
)
def test_bad_folders(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        list_records(tree(tmp_path, *names))


def test_the_limit_on_images(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_IMAGES", 2)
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


def test_given_files(tmp_path):
    tree(tmp_path, "in/b.png", "in/deep/a.JPG", "in/._b.png", "in/x.txt", "scan", "in/c.pdf")
    found = given_files([tmp_path / name for name in ["scan", "in", "in/b.png", "in/._b.png"]])
    names = ["scan", "in/b.png", "in/c.pdf", "in/deep/a.JPG", "in/x.txt", "in/._b.png"]
    assert [item.path for item in found] == [tmp_path / name for name in names]
    assert [item.kind == "other" for item in found] == [False] * 4 + [True] * 2
    with pytest.raises(InputError, match=r"gone\n.*lost"):
        given_files([tmp_path / "gone", tmp_path / "lost"])
    (tmp_path / "none").mkdir()
    with pytest.raises(InputError, match="no file"):
        given_files([tmp_path / "none"])
