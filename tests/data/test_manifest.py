import unicodedata
from collections import Counter
from datetime import datetime
from itertools import product

import openpyxl
import pytest

from harness import InputError
from harness.data import table
from harness.data.dates import parse_times
from harness.data.listing import UNGROUPED, list_records

CLEAN = """path,label,group,time,note
a/1.png,007,p1,2007-03-31,x
a/é 2.png,NA,p2,2008-01-02,y
b/3.png,no,p1,2012-04-05,z
"""


@pytest.fixture
def load(tmp_path):
    for name in ["a/1.png", "a/é 2.png", "b/3.png", "b/unlisted.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    def load(text, encoding="utf-8", **options):
        (tmp_path / "manifest.csv").write_bytes(text.encode(encoding))
        return list_records(tmp_path, **options)

    return load


def test_a_manifest_takes_over_its_folder(load, tmp_path):
    listing = load(CLEAN)
    assert [(r.name, r.label, r.group, r.time, r.columns["note"]) for r in listing.records] == [
        ("a/1.png", "007", "p1", datetime(2007, 3, 31), "x"),
        ("a/é 2.png", "NA", "p2", datetime(2008, 1, 2), "y"),
        ("b/3.png", "no", "p1", datetime(2012, 4, 5), "z"),
    ]
    assert listing.records[0].path == tmp_path / "a/1.png"
    assert listing.grouping == "column 'group'"
    assert list_records(tmp_path / "manifest.csv").records == listing.records
    assert listing.left_out == ("b/unlisted.png",)


def pages(root, header, row, path="{label}/page{page}/scan{scan}.tif"):
    """Two classes of three pages, each scanned twice."""
    lines = [header]
    for label, page, scan in product("AB", range(3), range(2)):
        values = {"label": label, "page": page, "scan": scan}
        file = root / path.format(**values)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        lines.append(f"{path},{row}".format(**values))
    (root / "manifest.csv").write_text("\n".join(lines))
    return list_records(root)


@pytest.mark.parametrize(
    ("header", "row", "path", "grouping"),
    [
        ("path,label", "{label}", "{label}/page{page}/scan{scan}.tif", "subfolders"),
        ("path,label", "class {label}", "x/train/{label}/{page}/{scan}.tif", "subfolders"),
        ("path,label", "{label}", "{page}/{label}/{scan}.tif", "subfolders"),
        ("path,label,group", "{label},", "{label}/{page}/{scan}.tif", "subfolders"),
        ("path,label,group_name", "{label},{page}", "{label}{page}{scan}.tif", "'group_name'"),
        ("path,label,Page No", "{label},{page}", "{label}/{page}/{scan}.tif", "'Page No'"),
        ("path,label,page,doc", "{label},{page}{scan},{page}", "{label}{page}{scan}.tif", "'doc'"),
    ],
)
def test_without_a_group_column_evident_groups_are_used(tmp_path, header, row, path, grouping):
    listing = pages(tmp_path, header, row, path)
    assert grouping in listing.grouping
    assert sorted(Counter(record.group for record in listing.records).values()) == [4, 4, 4]


def test_class_folders_are_no_groups_and_rival_groupings_are_refused(tmp_path):
    flat = pages(tmp_path / "1", "path,label", "{label}", "kind{scan}/{label}/{page}.tif")
    assert flat.grouping == UNGROUPED
    with pytest.raises(InputError, match=r"column 'page' and subfolders .*--group-by"):
        pages(tmp_path / "2", "path,label,page", "{label},{scan}")


VARIANTS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "header case": CLEAN.replace("path,label,group", "Path,LABEL,Group"),
    "file_name,label": CLEAN.replace("path", "file_name"),
    "filename,class": CLEAN.replace("path,label", "Filename,Class"),
    "fname,camera": CLEAN.replace("path,label", "fname,camera"),
    "title over other names": "Scanner,HP\nImages\n"
    + CLEAN.replace("path,label", "file,device_id"),
    "bare names": CLEAN.replace("a/", "").replace("b/", ""),
    "no endings": CLEAN.replace(".png", "").replace("path", "image_id"),
    "a second path column": CLEAN.replace("path", "id,filepath")
    .replace("\na", "\n1,a")
    .replace("\nb", "\n2,b"),
    "spaces": CLEAN.replace(",", "\xa0 , ").replace("\n", " \n "),
    "invisible characters": CLEAN.replace("p1,", "p1\0,", 1).replace("NA", "N\u200bA"),
    "full-width digits": CLEAN.replace("no,p1", "no,p\uff11"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "title": 'Scans of 8" pages, by path; second try\n\n' + CLEAN,
    "comment": CLEAN + "# that is all\n",
    "quotes": CLEAN.replace(",007", ',"007"').replace(",x", ',"x, and\n""more"""'),
    "backslashes": CLEAN.replace("a/", ".\\a\\"),
    "other case in a path": CLEAN.replace("a/1.png", "A/1.PNG"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "two files joined": CLEAN.replace("b/3", CLEAN.splitlines()[0] + "\nb/3"),
    "day first": CLEAN.replace("2007-03-31", "31/3/2007").replace("2008-01-02", "02/01/2008"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_manifest_as_people_save_it(load, variant):
    saved, clean = (
        [(r.name, r.path, r.label, r.group, r.time) for r in load(text).records]
        for text in (VARIANTS[variant], CLEAN)
    )
    assert saved == clean


def listed(root, text, *files, **options):
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    (root / "labels.csv").write_text(text)
    records = list_records(root / "labels.csv", **options).records
    return {record.path.relative_to(root).as_posix(): record.label for record in records}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("1.png,A,train\n2.png,B,train", {"images/1.png": "A", "images/2.png": "B"}),
        ("1.png,A,train\n1.png,B,train", {"A/1.png": "A", "B/1.png": "B"}),
        (
            "1,A,train\n1,A,test\n1,B,test",
            {"train/A/1.png": "A", "test/A/1.png": "A", "test/B/1.png": "B"},
        ),
        ("1.png,A,train\nB/1.png,B,train", {"x/1.png": "A", "x/B/1.png": "B"}),
    ],
)
def test_names_are_found_in_the_folders_below_the_manifest(tmp_path, rows, expected):
    assert listed(tmp_path, f"filename,class,split\n{rows}", *expected) == expected


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            ["full/1.png", "full/2.png", "small/1.png"],
            "line 2: '1.png' could be full/1.png or small",
        ),
        (["1.png", "small/2.png"], "line 3: there is no file '2.png'"),
        (["A/1.png", "B/3.png", "x/A/2.png"], "line 3: '2.png' is only in another class's folder"),
    ],
)
def test_a_namesake_is_never_taken_for_a_file(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        listed(tmp_path, "filename,class\n1.png,A\n2.png,B", *files)


def test_ambiguous_columns_are_named_with_the_remedy(tmp_path):
    text = "fname,model,device\n1.png,D70,D70_0\n2.png,D70,D70_1"
    with pytest.raises(InputError, match=r"'model' or 'device'\. Choose one with --label-by"):
        listed(tmp_path, text, "1.png", "2.png")
    assert listed(tmp_path, text, label_by="Device") == {"1.png": "D70_0", "2.png": "D70_1"}
    with pytest.raises(InputError, match="'file' and 'image' name different files"):
        listed(tmp_path, "file,image,label\n1.png,2.png,A\n2.png,1.png,B")


def save_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)


SHEET = [
    ["Scans of 2012"],
    [],
    [None, "File name", "Class", "Group", "Time"],
    [None, "a/1.png", "007", 1, datetime(2007, 3, 4)],
    [None, " a/é 2.png", 7, 2.0, datetime(2008, 1, 2, 14, 5)],
    [],
    [None, "b/3.png", 7.5, "1", 2012],
]


def test_a_workbook_is_a_manifest(load, tmp_path):
    save_workbook(tmp_path / "Manifest.xlsx", notes=[["By", "Ann"]], scans=SHEET)
    assert [(r.name, r.label, r.group, r.time) for r in list_records(tmp_path).records] == [
        ("a/1.png", "007", "1", datetime(2007, 3, 4)),
        ("a/é 2.png", "7", "2", datetime(2008, 1, 2, 14, 5)),
        ("b/3.png", "7.5", "1", datetime(2012, 1, 1)),
    ]


def test_a_merged_cell_labels_all_its_rows(load, tmp_path):
    workbook = openpyxl.Workbook()
    for row in ["camera", "fname"], ["D70", "1.png"], [None, "é 2.png"], ["D200", "3.png"]:
        workbook.active.append(row)
    workbook.active.merge_cells("A2:A3")
    workbook.save(tmp_path / "manifest.xlsx")
    assert [record.label for record in list_records(tmp_path).records] == ["D70", "D70", "D200"]


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"scans": [*SHEET, [None, "b/4.png", "x", 1]]}, "line 8: there is no file 'b/4.png'"),
        ({"train": SHEET, "test": SHEET}, r"several sheets list images \(train, test\)"),
        ({"scans": [*SHEET, [None, "b/unlisted.png", "#N/A", 1]]}, "line 8: the Class is empty"),
        ({}, "is empty"),
    ],
)
def test_a_workbooks_faults(load, tmp_path, sheets, message):
    save_workbook(tmp_path / "manifest.xlsx", **sheets)
    with pytest.raises(InputError, match=message):
        list_records(tmp_path)


def test_absolute_paths(load, tmp_path):
    assert load(CLEAN.replace("b/3", f"{tmp_path}/b/3")) == load(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (".png", ".tif", r"line 2: there is no file 'a/1.tif'\n.*line 3.*\n.*line 4"),
        ("b/3.png", "b/../a/1.png", "line 4: .* already listed in line 2"),
        (",no,", ",n a,", "line 4: the label 'n a' differs only .* 'NA' in line 3"),
        (",no,", ",,", "line 4: the label is empty"),
        (",z", ",z\nTotal,,,,3", "line 5: the row names neither"),
        ("p2", "", "line 3: the group is empty"),
        ("group", "Groups", "line 1: did you mean 'group'"),
        ("group", "gruop", "line 1: did you mean 'group'"),
        ("label", "serial", "line 1: there is no column 'label'.*--label-by.*'serial'"),
        ("label", "lable", "line 1: did you mean 'label'"),
        ("path", "where", "line 1: there is no column 'path'"),
        ("note", "Label", "line 1: the column 'label' occurs twice"),
        (",y", ",y,y", "line 3: 6 values under 5 columns"),
        (",y", ',"y', "line 3: a double quote is never closed"),
        ("2008-01-02", "01/02/2008", "line 3: the time '01/02/2008' may have the day or the month"),
        (CLEAN, "", "is empty"),
        (CLEAN, "path,label", "no row"),
    ],
)
def test_faults_name_file_line_and_cause(load, old, new, message):
    with pytest.raises(InputError, match=rf"(?s)manifest\.csv.*{message}"):
        load(CLEAN.replace(old, new))


def test_group_by_replaces_incomplete_groups(load):
    listing = load(CLEAN.replace("p2", ""), group_by="note")
    assert [record.group for record in listing.records] == ["x", "y", "z"]


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 3), ("utf-16", 1)])
def test_other_encodings_are_not_guessed(load, encoding, line):
    with pytest.raises(InputError, match=f"line {line}: not UTF-8.*CSV UTF-8"):
        load(CLEAN, encoding)


def test_the_size_limit(load, monkeypatch):
    monkeypatch.setattr(table, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="past the limit"):
        load(CLEAN)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["2012-03-04", "20120304", "2012/3/4", "2012.03.04", "4 March 2012"], (2012, 3, 4)),
        (["Mar 4th, 2012", "04-Mar-12", "Sunday, March 4, 2012"], (2012, 3, 4)),
        (["31.03.2012", "3/31/2012", "3/31/12", "31-03-2012", "31. 3. 2012"], (2012, 3, 31)),
        (
            ["2012:03:04 14:05:00", "2012-03-04T15:05+01:00", "2012/03/04 2:05 PM"],
            (2012, 3, 4, 14, 5),
        ),
        (["3/3/2012 14:05", "March 3 2012 14:05 UTC", "2012-03-03T14:05:00Z"], (2012, 3, 3, 14, 5)),
        (["2012-03", "March 2012", "03/2012"], (2012, 3, 1)),
        (["2012"], (2012, 1, 1)),
    ],
)
def test_dates_in_common_spellings(texts, expected):
    for text in texts:
        assert parse_times({1: text}) == ({1: datetime(*expected)}, {}), text


@pytest.mark.parametrize(
    "text",
    ["01/02/2012", "1.2.2012", "12-03-04", "40972", "3", "March 4", "14:05", "2012-13-01", "n/a"],
)
def test_unclear_dates_are_refused(text):
    times, faults = parse_times({7: text})
    assert not times and text in faults[7]


def test_a_column_settles_day_and_month_only_when_it_is_consistent():
    assert parse_times({1: "01/02/2012", 2: "01/13/2012"})[0][1] == datetime(2012, 1, 2)
    assert 1 in parse_times({1: "01/02/2012", 2: "01/13/2012", 3: "13/01/2012"})[1]
