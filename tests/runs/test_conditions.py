"""--degrade, augment, --curve, --test-data and --across, on simulated images."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.stats import binom

from harness.analysis.conditions import AcrossMatrix, degradation_findings
from harness.analysis.findings import conclusions, headline
from harness.analysis.ranking import rankings
from harness.commands.resources import Resources
from harness.core.errors import InputError
from harness.core.records import Result
from harness.evaluation.conditions import run_fold
from harness.evaluation.fold import Trial
from harness.evaluation.metrics import fold_metrics
from harness.patches.degrade import degradations
from harness.planning.grid.request import Request
from harness.planning.planner import Planner
from harness.store.results import Store
from harness.workers.task import Place
from support.related import jpeg
from support.runs import DEBUG, command, fits, rows, save, write_images

pytestmark = pytest.mark.usefixtures("workdir")
MEMORISER = DEBUG.with_name("memoriser.py")
TILES = "tiles:size=32,cap=64"


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("home"))
    with Resources(1).local_pool(store) as pool:
        yield store, pool


@pytest.fixture
def plan(pool):
    def planned(data="scans", method="debug", **options):
        axes = {"data": [data], "patcher": [TILES], "method": [method]}
        request = Request(**axes, plugin=[DEBUG, MEMORISER], **options)
        return Planner(request, *pool).plan().configurations

    return planned


@pytest.fixture
def place(pool):
    return Place(pool[0].cache)


def result_of(configuration, place):
    """From folds that are run in this process."""
    folds = tuple(run_fold(configuration.job(split), place) for split in configuration.splits)
    return Result(configuration.setup, configuration.data.catalogue, folds)


def accuracies(configuration, place):
    """By condition."""
    result = result_of(configuration, place)
    return {
        each.condition and each.condition.name: np.mean(
            [fold_metrics(fold, each)["balanced_accuracy"] for fold in each.folds]
        )
        for each in (result, *result.conditions())
    }


def scene(number, capture=0, side=64):
    """Blocks of grey that tell the scene, under fresh noise."""
    blocks = (
        np.random.default_rng(number).integers(40, 216, (side // 8,) * 2).repeat(8, 0).repeat(8, 1)
    )
    noise = np.random.default_rng([number, capture]).normal(0, 3, blocks.shape)
    return (blocks + noise).astype(np.uint8)


def write_manifest(lines, header="path,label,group,dpi"):
    Path("scans/manifest.csv").write_text("\n".join([header, *lines]))


def write_captures(scenes=40, conditions=("300", "600"), header="path,label,group,dpi"):
    """Each scene in each condition, with a label that has nothing to do with it."""
    lines = []
    for number in range(scenes):
        for capture, condition in enumerate(conditions):
            save(Path(f"scans/{number}-{capture}.png"), scene(number, capture))
            lines.append(f"{number}-{capture}.png,{'ab'[number % 2]},scene{number},{condition}")
    write_manifest(lines, header)


def assert_at_chance(found, groups=40):
    low, high = np.divide(binom.interval(0.999, groups, 0.5), groups)
    assert found
    assert {name: score for name, score in found.items() if not low <= score <= high} == {}


def test_degraded_images_are_scored_without_a_refit_and_reach_every_output():
    write_images("scans", side=64)
    run = ["run", "--data", "scans", "--patcher", TILES, "--method", "debug", "--plugin", DEBUG]
    run += ["--folds", 3, "--repeats", 1, "--group-by", "page\\d+"]
    done = command(*run, "--degrade", "noise:sigma=0.01,20")
    assert done.code == 0, done.err
    assert len(fits()) == 3
    assert "does worst under noise:sigma=20" in " ".join(done.out.split())
    found = {row["condition"]: row["balanced_accuracy"] for row in rows("results")}
    assert found == {None: 1, "noise:sigma=0.01": 1, "noise:sigma=20": 0.5}
    assert "Robustness: noise sigma" in Path("harness-report.html").read_text()
    assert {"conditions.csv", "robustness-noise-sigma.png"} <= {
        path.name for path in Path("mlruns").rglob("*")
    }

    # Fewer conditions rerun nothing, and a new one is added to the same result.
    assert command(*run, "--degrade", "noise:sigma=20").code == 0
    assert len(fits()) == 3
    assert command(*run, "--degrade", "blur", "--method", "majority").code == 0
    found = [row["condition"] for row in rows("results") if row["method"] == "debug"]
    assert found == [None, "noise:sigma=0.01", "noise:sigma=20", "blur:sigma=1"]
    [pair] = rows("compare", "--condition", "blur:sigma=1")
    assert pair["condition"] == "blur:sigma=1"
    assert pair["difference"] == 0 != rows("compare")[0]["difference"]


def test_a_degraded_sample_is_cut_from_the_degraded_image(plan, place):
    write_images("scans", side=70)
    [each] = plan(group_by="image")
    trial = Trial(each.job(each.splits[0]), place)
    found = trial.rows(np.array([3]), degradation=degradations("jpeg:quality=60")[0])
    image = np.asarray(Image.open(Path("scans", each.data.catalogue.names[3])))
    samples, expected = trial.samples[found], jpeg(image, 60)
    assert len(samples) == 4
    for pixels, [(top, left)] in zip(samples.pixels(), samples.positions, strict=True):
        assert np.array_equal(pixels[0], expected[top : top + 32, left : left + 32])


def test_augmentation_teaches_what_degraded_images_look_like(plan, place):
    write_images("scans", groups=9, side=64)
    options = {"group_by": "image", "folds": 3, "repeats": 1, "degrade": ["blur:sigma=0.6"]}
    [plain] = plan(method="spam-svm:tune=false", **options)
    [taught] = plan(method="spam-svm:tune=false,augment=blur:sigma=0.6", **options)
    assert taught.setup.method.params["augment"] == "blur:sigma=0.6"
    assert taught.workload.train_samples == 2 * plain.workload.train_samples
    assert accuracies(plain, place)["blur:sigma=0.6"] < 0.7
    assert min(accuracies(taught, place).values()) > 0.9


@pytest.mark.parametrize(
    "options",
    [
        {"method": "memoriser:augment=jpeg+noise", "degrade": ["jpeg"], "curve": ["groups=8"]},
        {"method": "memoriser", "across": "dpi"},
    ],
    ids=["augment, degrade and curve", "across"],
)
def test_random_labels_stay_at_chance(plan, place, options):
    write_captures()
    for each in plan(repeats=1, **options):
        assert_at_chance(accuracies(each, place))


def test_the_memoriser_would_show_a_leak(plan, place):
    write_captures()
    Path("grid.yaml").write_text("protocol: {grouped: false}\nblocks: [{methods: memoriser}]")
    [each] = plan(method="memoriser", grid="grid.yaml", repeats=1)
    assert accuracies(each, place)[None] > 0.8


def test_a_curve_has_one_test_side_and_growing_training_sides(plan, place):
    write_images("scans", groups=10, side=64)
    [each] = plan(group_by="image", repeats=1, curve=["groups", "Patches=1,2,9", "test_patches=1"])
    fold = run_fold(each.job(each.splits[0]), place)
    found = {
        f.condition.name: (f.train_images, f.train_samples, f.test_samples) for f in fold.further
    }
    assert found == {
        "groups=1": (2, 8, 16),
        "groups=2": (4, 16, 16),
        "groups=4": (8, 32, 16),
        "patches=1": (16, 16, 16),
        "patches=2": (16, 32, 16),
        "test-patches=1": (16, 64, 4),
    }
    assert all(np.array_equal(further.tested, fold.tested) for further in fold.further)
    assert len(fits()) == 6
    trial = Trial(each.job(each.splits[0]), place)
    drawn = [set(trial.first_cuts(trial.train_rows, most)) for most in (1, 2, 3)]
    assert all(smaller < larger for smaller, larger in pairwise(drawn))


def test_a_condition_meets_itself_on_the_diagonal():
    values = ["1200 dpi", "300 dpi", "75 dpi", "photo mode", "text"]
    matrix = AcrossMatrix("a", "dpi", None, {value: dict.fromkeys(values) for value in values})
    assert matrix.trained_on == matrix.tested_on
    assert matrix.tested_on == ["75 dpi", "300 dpi", "1200 dpi", "photo mode", "text"]


def test_across_gives_the_matrix_and_finds_what_does_not_transfer():
    """The noise names the class, in opposite ways in the two conditions."""
    rng, lines = np.random.default_rng(0), []
    for page in range(6):
        for label, dpi, sigma in [("a", 300, 3), ("b", 300, 6), ("a", 600, 6), ("b", 600, 3)]:
            name = f"{label}{page}-{dpi}.png"
            save(Path("scans", name), rng.normal(128, sigma, (64, 64)).astype(np.uint8))
            lines.append(f"{name},{label},page{page},{dpi}{' DPI' if page else 'dpi'}")
    write_manifest(lines)
    run = ["run", "--data", "scans", "--patcher", TILES, "--method", "debug", "--plugin", DEBUG]
    done = command(*run, "--across", "DPI", "--folds", 3, "--repeats", 1)
    assert done.code == 0, done.err
    assert {(r["trained_on"], r["condition"]): r["balanced_accuracy"] for r in rows("results")} == {
        ("300 DPI", None): 0,
        ("300 DPI", "300 DPI"): 1,
        ("300 DPI", "600 DPI"): 0,
        ("600 DPI", None): 0,
        ("600 DPI", "300 DPI"): 0,
        ("600 DPI", "600 DPI"): 1,
    }
    assert "trained on 600 DPI" in Path("harness-report.html").read_text()
    assert command("report", "--export", "paper").code == 0
    assert {path.suffix for path in Path("paper").glob("*across-matri*")} == {
        ".csv",
        ".pdf",
        ".tex",
    }


def names(configuration, images):
    return set(configuration.data.catalogue.names[images].tolist())


def test_a_fixed_split_is_honoured_less_the_groups_that_it_leaks(plan):
    write_captures(30, ["train"])
    sides = ["Training"] * 20 + ["val"] * 4 + ["TEST"] * 6
    lines = [f"{n}-0.png,{'ab'[n % 2]},scene{n},{side}" for n, side in enumerate(sides)]
    save(Path("scans/again.png"), scene(29, 1))
    write_manifest([*lines, "again.png,b,scene29,training"], "path,label,group,set")
    [each] = plan(across="set")
    [split] = each.splits
    assert names(each, split.train) == {f"{n}-0.png" for n in range(20)}
    assert names(each, split.validation) == {f"{n}-0.png" for n in range(20, 24)}
    assert names(each, split.test) == {f"{n}-0.png" for n in range(24, 30)}
    assert "again.png" in each.data.notes[0]


def test_conditions_that_are_single_groups_get_single_splits(plan):
    write_captures(12, ["300"])
    write_manifest([f"{n}-0.png,{'ab'[n % 2]},day{n // 4},{n // 4}" for n in range(12)])
    found = plan(across="dpi")
    assert [[list(s.further_tests) for s in each.splits] for each in found] == [
        [["1", "2"]],
        [["0", "2"]],
        [["0", "1"]],
    ]


def test_a_pattern_takes_the_conditions_from_the_paths(plan):
    write_captures(10)
    found = plan(across=r"-(\d)\.", repeats=1)
    assert [each.setup.protocol.settings["trained_on"] for each in found] == [["0"], ["1"]]
    assert all(name.endswith("-1.png") for name in names(found[0], found[0].splits[0].test))


def write_set(folder, numbers, name="{}.png"):
    """Too large to be taken for crops."""
    for number in numbers:
        save(Path(folder, "ab"[number % 2], name.format(number)), scene(number, side=240))


def test_an_independent_test_set_is_one_split(plan):
    write_set("scans", range(10))
    write_set("other", range(10, 16))
    Path("other/a").rename("other/A")
    [each] = plan(test_data="other")
    [split] = each.splits
    assert (len(split.train), len(split.test)) == (10, 6)
    assert all(name.startswith("test-data/") for name in names(each, split.test))
    assert str(each.setup.protocol) == "1 x single split, tested on other"


@pytest.mark.parametrize("name", ["{}.jpg", "IMG_9{}.jpg"], ids=["same names", "other names"])
def test_a_test_set_of_copies_does_not_leak(plan, place, name):
    write_set("scans", range(40))
    write_set("copies", range(40), name)
    [each] = plan(method="memoriser", test_data="copies", repeats=1)
    assert len(each.splits) == 5
    assert_at_chance(accuracies(each, place))


def test_a_tuned_method_has_a_curve_from_two_groups(plan, place):
    write_images("scans", side=64)
    method = "lbp-svm:tune=tune(false|true)"
    [each] = plan(method=method, group_by="image", folds=2, repeats=1, curve=["groups"])
    fold = run_fold(each.job(each.splits[0]), place)
    assert [further.condition.name for further in fold.further] == ["groups=2"]


def test_a_constant_answer_does_not_beat_chance_on_a_test_set_that_lacks_classes(plan, place):
    write_set("scans", range(9))
    write_set("other", range(10, 50, 2))
    [each] = plan(method="majority", test_data="other")
    [ranking] = rankings([result_of(each, place)])
    assert ranking.best.score == ranking.chance == 1
    assert headline(ranking).startswith("No method is shown to beat chance")
    assert any("only 1 of the 2 classes" in found.text for found in conclusions(ranking))


def test_a_degradation_is_not_set_against_the_score_of_other_folds(plan, place):
    write_images("scans", side=64)
    [each] = plan(group_by="image", folds=2, repeats=1, degrade=["blur"])
    whole = result_of(each, place)
    part = replace(whole, folds=(whole.folds[0], replace(whole.folds[1], further=())))
    assert [len(list(degradation_findings(*rankings([r])))) for r in (whole, part)] == [1, 0]


def test_copies_are_found_by_name_when_only_one_set_has_group_folders(plan):
    """Flat fields, which the content cannot match."""
    rng = np.random.default_rng(0)
    for number in range(12):
        label, flat = "ab"[number % 2], rng.normal(128, 3, (240, 240)).astype(np.uint8)
        save(Path("scans", label, f"day{number // 2}", f"{number}.png"), flat)
        save(Path("copies", label, f"{number}.jpg"), flat, quality=30)
    [each] = plan(test_data="copies", repeats=1)
    for split in each.splits:
        trained, tested = (
            {Path(n).stem for n in names(each, i)} for i in (split.train, split.test)
        )
        assert not trained & tested


@pytest.mark.parametrize(("data", "tested"), [("scans", "crops"), ("crops", "scans")])
def test_crops_without_groups_are_refused_beside_a_set_with_groups(plan, data, tested):
    write_images("scans", side=64)
    for number in range(8):
        save(Path("crops", "ab"[number % 2], f"{number}.png"), scene(number))
    with pytest.raises(InputError, match=r"^crops looks like ready-cut crops"):
        plan(data, test_data=tested)


def test_a_further_condition_replaces_the_results_without_it(plan):
    store = Store()
    for conditions in ("300", "600"), ("300", "600", "1200"):
        write_captures(8, conditions)
        planned = plan(across="dpi", folds=2)
        store.begin(*((each.setup, each.data.catalogue) for each in planned))
        assert store.current_keys() == sorted(each.setup.key for each in planned)


def test_two_patterns_with_the_same_values_are_two_results(plan):
    for number in range(16):
        name = f"day{number // 8}-font{number // 2 % 2}-{number}.png"
        save(Path("scans", "ab"[number % 2], name), scene(number))
    planned = [
        (each.setup, each.data.catalogue)
        for pattern in (r"day(\d)", r"font(\d)")
        for each in plan(across=pattern, group_by="image", folds=2)
    ]
    store = Store()
    for each in planned:
        store.begin(each)
    assert len(store.current_keys()) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"across": "dpy"}, "Did you mean 'dpi'"),
        ({"across": "dpi", "test_data": "scans"}, "not both"),
        ({"test_data": "nowhere"}, "nowhere: there is no such folder"),
        ({"test_data": "unknown"}, "no image of these classes"),
        ({"degrade": ["jpeg:quality=0"]}, "like jpeg:quality=75"),
        ({"curve": ["group"]}, "Did you mean 'groups'"),
        ({"curve": ["groups=0"]}, "whole numbers from 1"),
        ({"method": "memoriser:augment=jpg"}, "Did you mean 'jpeg'"),
    ],
)
def test_mistakes_are_named(plan, options, message):
    write_captures(10)
    for number, label in enumerate("acac", 50):
        save(Path("unknown", label, f"{number}.png"), scene(number, side=240))
    with pytest.raises(InputError, match=message):
        plan(**options)
