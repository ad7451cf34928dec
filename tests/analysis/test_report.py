import csv
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from sklearn.metrics import confusion_matrix

from harness.analysis.ranking import rankings
from harness.core.method import Log
from harness.core.records import Audit
from harness.evaluation.totals import summed_confusion
from harness.report.files import export_files
from harness.report.maps import defect_rows
from harness.report.page import plots, write_report
from harness.report.tables import tally_rows
from support.results import make_catalogue, make_result, part
from support.study import changed, failed, network, study, ungrouped

LABELS = ["<b>", "=1+1", "a_b%", "$x^$", "_under", "扫描仪"]
RIGHTMOST = "all => Math.max(...all.map(cell => cell.getBoundingClientRect().right))"
NO_SCROLLING = "all => all.every(box => box.scrollWidth <= box.clientWidth + 1)"


def awkward():
    catalogue = make_catalogue(LABELS)
    results = [network(label, 0.8, catalogue=catalogue, repeats=1) for label in LABELS]
    return [changed(result, dataset=part("../<i>$")) for result in results]


def test_a_hundred_configurations_in_a_browser(page, tmp_path):
    results = study(patchers=45, repeats=1)
    rows = [
        {"check": "overall", "subject": "method", "passed": False, "detail": "It reads the scene."}
    ]
    for audited in 0, -3:
        results[audited] = replace(results[audited], audit=Audit(rows))
    path, requests = tmp_path / "report.html", []
    write_report(results, path)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())

    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    conclusion = page.locator("main > section").first.inner_text()
    assert "Audit of texture-svm:select=fusion: failed. It reads the scene." in conclusion
    assert "simulated" in conclusion and "Incomplete" in conclusion
    kinds = set(page.locator("figure").evaluate_all("all => all.map(f => f.className)"))
    assert kinds >= {"folds", "patchers", "depth", "cost", "curves", "patches", "defects"}
    assert "classes" in kinds and page.locator("#set-1 table.classes:visible tr").count() == 4
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator(".significance").count() == 2
    assert page.locator(".tally li").count() == 30

    rows = page.locator("#set-1 .ranking tbody tr:visible")
    assert rows.count() < 20
    assert {"brightness", "glcm-svm"} <= set(" ".join(rows.all_inner_texts()).split())
    page.get_by_text("Show all 94").click()
    assert rows.count() == 94
    for width in (1600, 1280, 1024, 390):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        for numbers in (".ranking td:visible", ".plain td", ".significance td", ".confusion td"):
            assert 0 < page.locator(numbers).evaluate_all(RIGHTMOST) <= width
        assert page.locator(".ranking .wide").evaluate_all(NO_SCROLLING)
        assert page.evaluate("[...document.images].every(image => image.width >= 690)")

    write_report(awkward(), path)
    page.goto(path.as_uri())
    for place in (".ranking", ".confusions", ".methods"):
        assert all(label in page.locator(place).first.inner_text() for label in LABELS)
    assert "../<i>$" in page.title()


def test_labels_stay_text_in_figures():
    (ranking,) = rankings(awkward())
    for plot in plots(ranking):
        text = "".join(ElementTree.fromstring(plot.render("svg", ranking)).itertext())
        assert "../<i>$ (simulated)" in text
        if plot.name in ("folds", "curves"):
            assert all(label in text for label in LABELS)


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([], "no results"),
        ([failed(make_result("a", 0.9))], "No fold has finished"),
        ([failed(make_result("a", 0.9), keep=1)], "incomplete 1/10"),
        ([ungrouped(make_result("a", 0.9, family="control"))], "UNGROUPED"),
    ],
)
def test_thin_results_still_get_a_report(tmp_path, results, expected):
    write_report(results, tmp_path / "report.html")
    assert expected in (tmp_path / "report.html").read_text("utf-8")


def test_a_sweep_of_a_control_gives_a_small_report(tmp_path):
    sweep = [make_result(f"noise:seed={i}", 0.5, family="control", repeats=1) for i in range(200)]
    write_report([make_result("a", 0.9), *sweep], tmp_path / "report.html", figures=False)
    assert (tmp_path / "report.html").stat().st_size < 600_000


def test_patches_that_are_the_whole_image_are_not_drawn():
    result = changed(make_result("a", 0.9), boxes=[(0, 0, 600, 400, 0)])
    assert "patches" not in {plot.name for plot in plots(*rankings([result]))}


def test_export(tmp_path):
    paths = export_files(study(repeats=1), tmp_path / "paper", tmp_path / "record")
    written = {path.name: path for path in paths}
    assert set(paths) == set((tmp_path / "paper").iterdir())
    for name in ("patchers", "curves", "defects", "patches", "cost", "significance", "confusion-1"):
        assert written[f"ageing-simulated-5-fold-{name}.pdf"].read_bytes().startswith(b"%PDF")
    assert "printers-simulated-5-fold-depth.pdf" in written
    with written["ageing-simulated-5-fold-pairs.csv"].open() as stream:
        assert len(list(csv.DictReader(stream))) == 8 * 7 // 2
    latex = written["ageing-simulated-5-fold-ranking.tex"].read_text()
    assert r"& \textbf{100.0} & 81.8--100.0" in latex
    assert "simulated" in latex and "incomplete 3/5" in latex


def test_confusions_add_up_over_the_folds():
    (ranking,) = rankings([make_result("a", 0.7, catalogue=make_catalogue("abc"))])
    labels = ranking.first.catalogue.labels
    each = [
        confusion_matrix(labels[f.tested], f.scores.argmax(axis=1)) for f in ranking.first.folds
    ]
    assert (summed_confusion(ranking.first.folds, ranking.first.catalogue) == sum(each)).all()


def test_defects_and_tallies_are_counted_over_the_folds():
    result, logs = make_result("a", 0.9, repeats=1), [Log() for _ in range(5)]
    for i, log in enumerate(logs):
        log.table(
            "defects", row=[-1, i // 4], column=[7, 3], onset=[1 if i else 0, 0], dated=[1, i < 4]
        )
        log.tally("selected_features", ["always", "once"][: 1 if i else 2])
    folds = tuple(replace(fold, log=log) for fold, log in zip(result.folds, logs, strict=True))
    entry = rankings([replace(result, folds=folds)])[0].entries[0]
    found = [tuple(row.values()) for row in defect_rows(entry)]
    assert found == [(-1, 7, 1, 1.0), (0, 3, 0, 0.8), (1, 3, -1, 0.2)]
    assert [(r["item"], r["folds"]) for r in tally_rows(entry)] == [("always", 5), ("once", 1)]
