"""Related images share a group whatever they are called, and images that are only alike do not."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from harness import InputError, Record, read_image
from harness.data.folders import folder_records
from harness.data.listing import list_records
from harness.data.related import content
from harness.data.related.names import name_families
from harness.data.related.neighbours import nearest
from harness.data.simulate import write_simulation
from harness.store.results import Store
from harness_plugins.datasets.sim_ageing import SimAgeing
from harness_plugins.datasets.sim_printers import SimPrinters
from support.related import (
    COPIES,
    filled_form,
    groups_of,
    jpeg,
    noisy,
    rescan,
    resized,
    text_page,
    write_families,
    write_words,
)
from support.runs import command

pytestmark = pytest.mark.usefixtures("workdir")
DAYS = "{label}/day{copy}/IMG_{number:04}.png"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def pages():
    return [text_page(seed) for seed in range(len(COPIES))]


def found(group_by=None):
    return groups_of("data", "cache", group_by)


def test_each_kind_of_copy_joins_its_page(pages, rng):
    pairs = [(page, copy(page, rng)) for page, copy in zip(pages, COPIES.values(), strict=True)]
    truth = write_families("data", pairs)
    groups, words = found()
    assert groups == truth
    assert "22 images were joined to others with the same content, such as" in words


def test_overlapping_crops_join(rng):
    pages = [text_page(seed, (340, 460)) for seed in range(4)]
    corners = (0, 0), (37, 101), (80, 200)
    crops = [[page[y : y + 256, x : x + 256] for y, x in corners] for page in pages]
    assert write_families("data", crops) == found()[0]


@pytest.mark.parametrize("side", [200, 256])
def test_folders_of_rescans_are_not_groups(pages, rng, side):
    scans = [[rescan(page[:side, :side], rng) for _ in range(3)] for page in pages[:6]]
    truth = write_families("data", scans, DAYS)
    groups, words = found()
    assert groups == truth
    assert "the subfolders are not groups" in words
    with pytest.raises(InputError, match=r"rescans of each other's images.*--group-by image"):
        found(r"day\d")
    assert found("image")[0] == truth


def test_sheets_of_one_document_from_every_printer_keep_their_groups(pages, rng):
    prints = [[rescan(page, rng) for _ in range(3)] for page in pages[:3] for _ in "AB"]
    write_families("data", prints, DAYS.replace("day", "sheet"))
    groups, words = found()
    assert sorted(map(len, groups)) == [6, 6, 6]
    assert all(len({name.split("/")[1] for name in group}) == 1 for group in groups)
    assert "recurs in every class" in words


def test_a_copy_in_another_stated_group_joins_the_two(pages):
    pairs = [[pages[i], pages[i + 1]] for i in range(0, 10, 2)] + [[jpeg(pages[0], 90)]]
    write_families("data", pairs, "{label}/{family}/{copy}.png")
    assert sorted(map(len, found()[0])) == [2, 2, 2, 2, 3]


def test_pages_of_one_form_stay_apart_and_their_rescans_join(rng):
    forms = [filled_form(seed) for seed in range(6)]
    assert write_families("data", [(form, rescan(form, rng)) for form in forms]) == found()[0]


def test_frames_of_a_fixed_camera_stay_apart_and_their_copies_join(pages, rng):
    frames = [[noisy(pages[index % 2], rng, 4)] for index in range(16)]
    frames[0].append(frames[0][0][::-1])
    truth = write_families("data", frames)
    groups, words = found()
    assert groups == truth
    assert "fixed view" in words


def test_crops_of_one_letter_stay_apart_and_their_copies_join():
    printers = SimPrinters(printers=2, pages=10, crops=15)
    glyphs = [[printers.render(record)] for record in printers.records()]
    glyphs[0].append(np.rot90(glyphs[0][0]))
    glyphs[1].append(jpeg(glyphs[1][0], 95))
    assert write_families("data", glyphs) == found("image")[0]


def test_a_second_run_compares_nothing(pages, monkeypatch):
    write_families("data", [(page, page[::-1]) for page in pages[:4]])
    first = found()
    monkeypatch.delattr(content, "find_links")
    assert found() == first


def test_the_plan_and_the_report_say_what_was_joined_and_left_out(pages, workdir):
    write_families("data", [(page, page[::-1]) for page in pages[:4]])
    (workdir / "data/A/x.xcf").touch()
    run = "run", "--data", "data", "--method", "majority", "--folds", 2, "--repeats", 1
    plan = " ".join(command(*run, "--dry-run").out.split())
    assert "4 groups" in plan and "8 images were joined" in plan
    assert "Left out" in plan and "A/x.xcf" in plan
    assert command(*run).code == 0
    report = (workdir / "harness-report.html").read_text()
    assert "8 images were joined" in report
    assert "No group spans" not in report


@pytest.mark.acceptance
def test_results_keep_the_latest_columns(pages, workdir):
    names = [name for [name] in write_families("data", [[page] for page in pages[:4]])]
    for font in "serif", "007":
        rows = [f"{name},{name[0]},{font}" for name in names]
        (workdir / "data/manifest.csv").write_text("\n".join(["path,label,font", *rows]))
        run = "run", "--data", "data", "--method", "majority", "--folds", 2, "--repeats", 1
        assert command(*run).code == 0
        columns = [result.catalogue.columns for result in Store().current()]
        assert columns and all(each == {"font": [font] * 4} for each in columns)


def test_neighbours_agree_with_an_exhaustive_search(rng):
    from sklearn.neighbors import NearestNeighbors

    vectors = rng.normal(size=(1500, 5)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    exact = NearestNeighbors(n_neighbors=3).fit(vectors).kneighbors(return_distance=False)
    assert np.mean(nearest(vectors, np.arange(1500), 3, trees=6)[0] == exact) > 0.99


def family_sizes(pattern, parts=3):
    """Of 2 classes with 4 sources each."""
    records = []
    for number, (label, source, part) in enumerate(np.ndindex(2, 4, parts)):
        values = {"s": 4 * label + source, "same": source, "p": part, "n": 1000 + 7 * number}
        name = pattern.format(
            label="AB"[label], letter="abcd"[part], i=number % (4 * parts), **values
        )
        records.append(Record(f"{'AB'[label]}/{name}", "AB"[label]))
    named = [family or r.name for r, family in zip(records, name_families(records), strict=True)]
    return set(np.unique(named, return_counts=True)[1])


@pytest.mark.parametrize(
    "pattern",
    [
        "page{s:02}_crop{p}.png",
        "crop{n}_Page {s}.png",
        "IMG_{s:04}_patch_{n}.JPG",
        "{s:03}_{p}.tif",
        "scan{s}{letter}.tif",
        "invoice-{s} ({p}).tif",
        "DSC{s:04}_x{n}_y{p}.png",
        "f{s}e9_{p}_{p}.png",
        "{label}_doc{s}_{n}.png",
    ],
)
def test_families_of_names(pattern):
    assert family_sizes(pattern) == {3}


def test_a_page_is_one_family_in_all_classes_and_formats():
    assert family_sizes("{label}_page{same}.tif", parts=1) == {2}
    records = [Record(name, "A") for name in ["A/x.tif", "A/x.jpg", "A/y.tif", "A/old/y.tif"]]
    assert name_families(records) == ["A/x", "A/x", None, None]


@pytest.mark.parametrize(
    "pattern",
    [
        "IMG_{i:04}.JPG",
        "Nikon_D70_{same}_{n}.JPG",
        "D08_I_t_{i:04}.png",
        "scan_{i}.tif",
        "{i}.png",
        "{label}_crop_{i}.png",
        "IMG_2020010{s}_12000{p}.jpg",
        "2018-0{same}-1{p}.png",
        "scan{n}_page1.png",
        "P101{i:04}.JPG",
    ],
)
def test_running_numbers_are_no_family(pattern):
    assert family_sizes(pattern) == {1}


def test_crops_that_share_no_pixel_join_by_name(pages):
    crops = [pages[index : index + 2] for index in range(0, 8, 2)]
    truth = write_families("data", crops, "{label}/page{family:02}_crop{copy}.png")
    assert found() == (truth, "families of file names, such as 'page00'")


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("allsky", 19),
        ("cameras", 60),
        pytest.param("phones/flats", 30, marks=pytest.mark.acceptance),
        pytest.param("colour-cameras", 23, marks=pytest.mark.acceptance),
        pytest.param("scanners", 97, marks=pytest.mark.acceptance),
    ],
)
def test_real_datasets_keep_their_groups(real_data, name, count):
    groups, words = groups_of(real_data / name, "cache")
    assert (len(groups), "joined" in words) == (count, False)


@pytest.mark.acceptance
@pytest.mark.parametrize("dataset", [SimAgeing(), SimPrinters(), SimPrinters(crops=40)])
def test_simulations_on_disk_keep_their_groups(workdir, dataset):
    write_simulation(dataset, "simulated", workdir / "data")
    assert len(found()[0]) == len({record.group for record in dataset.records()})


@pytest.mark.acceptance
def test_a_real_form_with_a_few_other_words(real_data, rng):
    form, pairs = resized(read_image(real_data / "pages/brother.jpg"), 0.4), []
    for _ in range(6):
        filled = Image.fromarray(form)
        write_words(ImageDraw.Draw(filled), rng, 300, 700, 600, size=20)
        pairs.append([rescan(np.asarray(filled), rng, degrees) for degrees in (0, 1)])
    assert write_families("data", pairs) == found()[0]


def test_the_names_of_real_crops_give_their_scenes(real_data):
    scenes = {r.name: r.group for r in list_records(real_data / "colour-cameras").records}
    records, _ = folder_records(real_data / "colour-cameras")
    families = name_families(records)
    assert None not in families
    pairs = {(family, scenes[r.name]) for family, r in zip(families, records, strict=True)}
    assert len(pairs) == len(set(families)) < 30


@pytest.mark.acceptance
@pytest.mark.parametrize("kind", COPIES)
def test_copies_of_real_pages(real_data, rng, kind):
    pages = map(read_image, sorted((real_data / "scanners/HP").iterdir())[:40])
    assert write_families("data", [(p, COPIES[kind](p, rng)) for p in pages]) == found()[0]


@pytest.mark.acceptance
@pytest.mark.parametrize("name", ["{label}/IMG_{number:04}.png", DAYS])
def test_rescans_of_real_pages(real_data, rng, name):
    pages = map(read_image, sorted((real_data / "scanners/Canon220").iterdir())[:40])
    scans = [[rescan(page, rng) for _ in range(3)] for page in pages]
    assert write_families("data", scans, name) == found()[0]
