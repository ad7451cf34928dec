import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import harness
from harness.store.results import Store
from support.runs import DEBUG, command, fits, mlflow_runs, rows, save, scores, write_images

RUN = ("run", "--plugin", DEBUG, "--data", "scans", "--patcher", "tiles:size=64,cap=3")
ONCE = (*RUN, "--method", "debug", "--repeats", 1)


@pytest.fixture(autouse=True)
def scans(workdir):
    return write_images("scans")


def test_a_run_is_logged_resumed_and_extended():
    first = command(*ONCE)
    assert first.code == 0, first.err
    assert "6 groups: subfolders" in first.err
    assert "harness ui" in first.out
    [row] = rows("results")
    assert (row["accuracy"], row["folds_done"], row["folds_expected"]) == (1, 5, 5)
    logged, before = mlflow_runs(), scores()
    assert [status for *_, status in logged] == ["FINISHED"] * 6

    shutil.rmtree(".harness/cache")
    assert command(*ONCE).code == 0
    assert (len(fits()), mlflow_runs()) == (5, logged)

    assert command(*ONCE, "--repeats", 2).code == 0
    assert (len(fits()), len(mlflow_runs())) == (10, 11)
    assert before.items() <= scores().items()


def test_scores_do_not_depend_on_the_workers_or_the_rest_of_the_grid(workdir, monkeypatch):
    methods = ("--method", "lbp-svm", "--method", "printer-cnn:depth=1,epochs=2", "--folds", 3)
    assert command(*ONCE, *methods, "--jobs", 1).code == 0
    alone = scores()
    shutil.copytree("scans", "other/scans")
    monkeypatch.chdir("other")
    assert command(*RUN, "--method", "majority", *methods, *ONCE[-4:], "--jobs", 2).code == 0
    assert len(alone) == 9
    assert alone.items() <= scores().items()


def test_a_changed_image_replaces_the_result(scans):
    command(*ONCE)
    save(scans / "a/page0/scan.png", np.asarray(Image.open(scans / "b/page1/scan.png")).T.copy())
    command(*ONCE)
    [row] = rows("results")
    assert row["accuracy"] < 1
    assert len(fits()) == 10


def test_editing_a_helper_reruns_only_that_plugin():
    text = DEBUG.read_text().replace('"debug"', '"mine"').replace("3))", "3)) * scale.VALUE")
    Path("mine.py").write_text("import scale\n" + text)
    both = (*ONCE, "--plugin", "mine.py", "--method", "mine")
    found = []
    for value in (1, 2):
        Path("scale.py").write_text(f"VALUE = {value}")
        assert command(*both).code == 0
        found.append(scores())
    assert len(fits()) == 15
    assert {key[1] for key in found[0] if found[0][key] != found[1][key]} == {"mine"}
    assert len(rows("results")) == 2


def test_damaged_files_are_redone_and_clearing_the_cache_keeps_results():
    command(*ONCE)
    before = scores()
    for path in [*Path(".harness/cache").glob("*/[!.]*"), *Path(".harness").glob("*/*/1-2.npz")]:
        content = bytearray(path.read_bytes())
        content[len(content) // 8] ^= 0x40
        path.write_bytes(content[:-40] if path.suffix else content)
    with pytest.warns(UserWarning, match="damaged"):
        assert command(*ONCE).code == 0
    assert (scores(), len(fits())) == (before, 6)
    assert "Cleared" in command("cache", "--clear").out
    assert (sum(Store().cache.sizes().values()), scores()) == (0, before)


def test_the_api_takes_a_class_from_a_notebook_and_returns_a_frame():
    from sklearn.naive_bayes import GaussianNB

    class Spread(harness.FeatureBaseline):
        name = "spread"

        def extract(self, patches):
            return patches.std(axis=(1, 2))[:, None]

        def classifier(self, seed):
            return GaussianNB()

    frame = harness.run(data="scans", method=[Spread, "majority"], repeats=1, quiet=True)
    assert frame[["method", "accuracy"]].to_numpy().tolist() == [["spread", 1], ["majority", 0.5]]
    assert harness.results().equals(frame)


def test_a_method_sees_no_test_image_and_nothing_that_names_one():
    class Spy(harness.Method):
        name = "spy"

        def fit(self, train, context):
            return {pixels.tobytes() for pixels in train.samples.pixels()}

        def score(self, fitted, samples, context):
            assert not fitted & {pixels.tobytes() for pixels in samples.pixels()}
            assert {name for name in vars(samples) if name[0] != "_"} == {"positions"}
            return np.zeros((len(samples), 2))

    shutil.copytree("scans/a/page0", "scans/a/copied")
    frame = harness.run(data="scans", patcher="crop-five", method=Spy, repeats=2, quiet=True)
    assert frame[["folds_done", "groups"]].to_numpy().tolist() == [[10, 6]]


def test_the_pages_of_one_file_are_images_of_one_group():
    for index, path in enumerate(sorted(Path("scans").glob("*/*/scan.png"))):
        first = np.asarray(Image.open(path))
        more = {"save_all": True, "append_images": [Image.fromarray(first.T.copy())]}
        save(Path("books", path.parts[1], f"{index}.TIF"), first, **more)
    words = ("--data", "books", "--group-by", "image", "--method", "majority", "--repeats", 1)
    assert command("run", *words).code == 0
    [result] = Store().current()
    assert result.catalogue.names[:2].tolist() == ["a/0.TIF#1", "a/0.TIF#2"]
    assert np.bincount(result.catalogue.groups).tolist() == [2] * 12


def test_a_hold_out_draws_the_same_samples_for_every_method():
    Path("grid.yaml").write_text(
        "protocol: {kind: hold-out, train: 7, test: 3, repeats: 2}\n"
        "blocks: [{methods: [debug, majority]}]"
    )
    assert command(*RUN, "--grid", "grid.yaml").code == 0
    one, other = (result.folds for result in Store().current())
    assert [(f.train_samples, f.test_samples) for f in one] == [(14, 6)] * 2
    assert [f.tested.tolist() for f in one] == [f.tested.tolist() for f in other]


def test_simulated_files_stay_marked_and_give_the_simulators_scores():
    small = "sim-ageing:people=5,scans=1,height=220,width=210"
    assert command("simulate", small, "--out", "written").code == 0
    assert command(*ONCE[:3], *ONCE[5:], "--data", small, "--data", "written").code == 0
    plugin, files = Store().current()
    assert plugin.setup.simulated
    assert files.setup.simulated
    assert files.catalogue.ordered
    assert [f.scores.tolist() for f in plugin.folds] == [f.scores.tolist() for f in files.folds]
    assert "not empty" in command("simulate", small, "--out", "written").err


def mine(*changes):
    """The debug plugin, edited, and the words that run it."""
    text = DEBUG.read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    Path("mine.py").write_text(text)
    return ("run", "--plugin", "mine.py", *ONCE[3:])


def test_a_changed_default_or_a_moved_folder_leaves_one_current_row():
    command(*mine())
    words = mine(("seconds: float = 0.0", "seconds: float = 0.01"))
    command(*words)
    Path("scans").rename("moved")
    command(*["moved" if word == "scans" else word for word in words])
    assert [(row["dataset"], row["complete"]) for row in rows("results")] == [("moved", True)]
    assert len(fits()) == 10


def test_an_edited_file_parameter_renews_the_cached_features():
    class Scaled(harness.FeatureBaseline):
        name = "scaled"
        file: Path

        def extract(self, patches):
            return patches.std(axis=(1, 2))[:, None] * float(self.file.read_text())

    found = []
    for factor in "10":
        Path("factor").write_text(factor)
        method = Scaled(file="factor")
        found += harness.run(data="scans", method=method, repeats=1, quiet=True).accuracy.tolist()
    assert found == [1, 0.5]


def test_fitted_values_cannot_leak_between_folds_through_the_cache():
    fitted = 'samples.features(lambda b: _spread(b) - fitted["means"][0])[:, None]'
    done = command(*mine(('samples.features(_spread, "spread")[:, None]', fitted)))
    assert done.code == 1
    assert "would leak between folds" in done.err


def test_a_dataset_plugin_that_lists_other_images_gets_other_pixels():
    class Listed(harness.Dataset):
        name = "listed"

        def records(self):
            names = Path("list.txt").read_text().split()
            return [harness.Record(name, "ab"[i % 2], name) for i, name in enumerate(names)]

        def render(self, record):
            return np.full((9, 9), int(record.name), np.uint8)

    for first in (10, 50):
        Path("list.txt").write_text(" ".join(map(str, range(first, first + 10))))
        harness.run(data=Listed, method="majority", repeats=1, quiet=True)
        assert Store().current()[0].catalogue.preview[0, 0] == first


def test_the_report_is_that_of_the_last_command():
    for method in ("debug", "majority", "debug"):
        command(*RUN, "--method", method, "--repeats", 1)
    assert "majority" not in Path("harness-report.html").read_text()
    Path("scans/b").rename("scans/brother")
    command(*ONCE)
    assert "brother" in Path("harness-report.html").read_text()
    assert len(fits()) == 5


def test_a_lost_result_does_not_hide_the_others():
    command(*ONCE, "--method", "majority")
    shutil.rmtree(Path(".harness/results", rows("results")[0]["key"]))
    with pytest.warns(UserWarning, match="damaged or gone"):
        assert [row["method"] for row in rows("results")] == ["majority"]
