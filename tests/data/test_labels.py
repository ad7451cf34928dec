"""`--label-by`."""

from pathlib import Path

import numpy as np
import pytest

from harness import InputError, Record
from harness.data.listing import UNGROUPED, list_records, listing_of
from support.runs import rows, save, store_plan

DEVICE, MODEL = r"^(.+_\d)_\d+\.", r"^(.+)_\d_\d+\."


def tree(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def labels(listing):
    return [record.label for record in listing.records]


def test_a_flat_folder_is_labelled_by_its_names(tmp_path):
    tree(tmp_path, "D70_0_1.JPG", "D70_1_2.JPG", "D200_0_3.JPG", "notes.txt")
    listing = list_records(tmp_path, label_by=DEVICE)
    assert labels(listing) == ["D200_0", "D70_0", "D70_1"]
    assert (listing.grouping, listing.left_out) == (UNGROUPED, ("notes.txt",))
    assert labels(list_records(tmp_path, label_by=MODEL)) == ["D200", "D70", "D70"]


def test_images_that_do_not_match_are_refused_until_the_pattern_leaves_them_out(tmp_path):
    tree(tmp_path, "D70_0_1.JPG", "D70_1_2.JPG", "overview.png")
    with pytest.raises(InputError, match=r"--label-by '.*\|\$'\):\n  overview.png"):
        list_records(tmp_path, label_by=DEVICE)
    listing = list_records(tmp_path, label_by=DEVICE + "|$")
    assert (labels(listing), listing.left_out) == (["D70_0", "D70_1"], ("overview.png",))


@pytest.mark.parametrize("path", ["{page}/{name}", "x/{page}/{name}", "train/{page}/deep/{name}"])
def test_folders_still_give_the_groups(tmp_path, path):
    pages = ["p1", "p2", "p3"]
    tree(tmp_path, *(path.format(page=p, name=f"D70_{n}_1.png") for p in pages for n in "01"))
    records = list_records(tmp_path, label_by=DEVICE).records
    assert [record.group for record in records] == sorted(2 * pages)


@pytest.mark.parametrize("header", ["path,label,model", "path,serial,model"])
def test_a_manifest_is_labelled_by_a_column_or_a_pattern(tmp_path, header):
    tree(tmp_path, "a_0_1.png", "a_1_2.png", "b_0_3.png")
    text = f"{header}\na_0_1.png,1,A\na_1_2.png,2,A\nb_0_3.png,3,B"
    (tmp_path / "manifest.csv").write_text(text)
    listing = list_records(tmp_path, group_by=header.split(",")[1], label_by="Model")
    assert [r.label + r.group for r in listing.records] == ["A1", "A2", "B3"]
    assert labels(list_records(tmp_path, label_by=DEVICE)) == ["a_0", "a_1", "b_0"]
    with pytest.raises(InputError, match="Did you mean 'model'"):
        list_records(tmp_path, label_by="modle")
    (tmp_path / "manifest.csv").write_text(text.removesuffix("B"))
    with pytest.raises(InputError, match="line 4: the model is empty"):
        list_records(tmp_path, label_by="model")


def test_a_plugins_images_are_relabelled_and_none_that_it_renders_is_left_out():
    records = [Record(name, "x", columns={"font": name[0]}) for name in ("a1", "b2", "c3")]
    assert labels(listing_of(records, label_by="font")) == ["a", "b", "c"]
    with pytest.raises(InputError, match="cannot leave out"):
        listing_of(records, label_by="[bc]|$")


def test_two_labellings_of_one_folder_stand_side_by_side(workdir):
    rng = np.random.default_rng(0)
    for shot, device in enumerate(2 * ["D70_0", "D70_1", "D200_0"]):
        save(Path(f"shots/{device}_{shot}.png"), rng.integers(0, 256, (232, 232), np.uint8))
    Path("grid.yaml").write_text(f"label_by: '{DEVICE}'\nblocks: [{{methods: majority}}]")
    for label_by in None, MODEL:
        store_plan(grid="grid.yaml", data=["shots"], label_by=label_by, folds=2)
    assert {r["label_by"]: r["chance"] for r in rows("results")} == {DEVICE: 1 / 3, MODEL: 1 / 2}
