"""Tables and files for a paper. The LaTeX is really compiled, and read back from the PDF."""

import re
import shutil
import subprocess
import unicodedata
from dataclasses import replace

import pytest

from harness.analysis.export import Best
from harness.analysis.latex.table import to_latex
from harness.analysis.latex.text import CHARACTERS
from harness.analysis.ranking import rankings
from harness.analysis.summary import summarise
from harness.protocols.hold_out import HoldOut
from harness.report import latex
from harness.report.columns import ranking_columns
from harness.report.file_names import file_stems
from harness.report.files import export_files
from harness.report.page import write_report
from support.results import make_catalogue, make_result, part
from support.study import changed, study, ungrouped

HOSTILE = [r"\input{/nowhere}", "[1]--x", "*a&b%c#d", "$x$<y>|z", "}{", '"q"', r"\end{tabular}"]


@pytest.fixture
def compiled(tmp_path):
    """From LaTeX to the text of its PDF. Anything that sticks out of the page fails."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext on PATH (texlive-latex-base, poppler-utils)")

    def run(body, preamble=""):
        source = rf"\documentclass{{article}}{preamble}\begin{{document}}{body}\end{{document}}"
        (tmp_path / "paper.tex").write_text(source, "utf-8")
        words = ["pdflatex", "-no-shell-escape", "-interaction=batchmode", "paper.tex"]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, check=False)
        log = (tmp_path / "paper.log").read_text("latin-1")
        assert not re.findall(r"^(?:!|Overfull|Missing character).*", log, re.M)
        assert done.returncode == 0
        words = ["pdftotext", "-layout", "paper.pdf", "-"]
        text = subprocess.check_output(words, cwd=tmp_path, encoding="utf-8")
        return unicodedata.normalize("NFC", text)

    return run


@pytest.mark.parametrize(
    ("label", "typeset"),
    [
        ("a_b%", r"a\_b\%"),
        ("<b>", r"\textless{}b\textgreater{}"),
        (r"\bf{$x}&", r"\textbackslash{}bf\{$\mathdollar$x\}\&"),
        ("[1]--x", "{[}1{]}-{}-x"),
        ("2019-07", "2019-07"),
        ("Mu\u0308ller", r"M\"{u}ller"),
    ],
)
def test_labels_stay_text_in_latex(label, typeset):
    assert f"\n{typeset} & $-$0.5000 \\\\\n" in to_latex([{"label": label, "n": -0.5}])


def test_hostile_and_foreign_labels_are_printed(compiled):
    labels = [*HOSTILE, "Müller", "β=2", "扫", "a\nb"]
    table = to_latex([{"label": label, "n": Best("0.5")} for label in labels], note=HOSTILE[0])
    text = compiled(table)
    for shown in [*HOSTILE, "Müller", "β=2", "[U+626B]", r"a\nb"]:
        assert shown in text.replace(" ", "")
    assert "mine" in compiled(table, r"\newcommand{\harnesschar}[2]{mine}")


def test_every_character_compiles(compiled):
    codes = [*range(0x400), *range(0x1E00, 0x1F00), 0x202E, 0xD800, 0xFEFF, 0x1F600]
    every = "".join([*map(chr, codes), *CHARACTERS])
    rows = [{"text": every[i : i + 20], "row": i} for i in range(0, len(every), 20)]
    assert "[U+1F600]" in compiled(to_latex(rows))


def test_wide_and_long_tables_fit_the_page_and_lose_no_number(compiled):
    results = study(patchers=30, repeats=1)
    long = make_result("W" * 70 + ":" + ",".join(f"option_{i}={i}" for i in range(9)), 0.8)
    rows = [summarise(result) for result in (*results[-8:], long)]
    tables = [latex.ranking_table(each) for each in rankings([*results, long])]
    text = compiled("".join(tables) + to_latex(rows, keys=3))
    assert text.count("\f") > 2
    for row in rows:
        assert f"{row['auroc']:.4f}" in text and f"{100 * row['macro_f1']:.1f}" in text


@pytest.mark.acceptance
def test_every_exported_table_compiles(compiled, tmp_path):
    catalogue = make_catalogue(HOSTILE)
    awkward = [make_result(label, 0.8, catalogue=catalogue, repeats=1) for label in HOSTILE]
    paths = export_files([*study(repeats=1), *awkward], tmp_path / "out", tmp_path / "record")
    text = compiled("".join(rf"\input{{out/{p.stem}}}" for p in paths if p.suffix == ".tex"))
    assert "corrected for selection" in " ".join(text.split()) and "recall" in text


def test_the_best_values_are_bold_with_their_ties(tmp_path):
    on = {"catalogue": make_catalogue("abc", ordered=True)}
    lucky = make_result("lucky", 1, **on)
    results = [make_result(m, accuracy, **on) for m, accuracy in [("a", 1), ("b", 1), ("c", 0.6)]]
    results.append(replace(lucky, folds=lucky.folds[:1]))
    (ranking,) = rankings(results)
    bold = {k: [isinstance(t, Best) for t in v] for k, v in ranking_columns(ranking).items()}
    for heading in "balanced accuracy", "AUROC", "period error":
        assert bold[heading] == [True, True, False, False]
    assert not any(bold["fit s"] + bold["95% interval"])
    write_report(results, tmp_path / "report.html", figures=False)
    count = sum(map(sum, bold.values()))
    assert (tmp_path / "report.html").read_text("utf-8").count("<strong>") == count
    assert latex.ranking_table(ranking).count(r"\textbf") == count


def test_file_names_say_the_protocol_and_never_collide():
    plain = changed(make_result("a", 0.8), simulated=False, dataset=part("../Büro scans"))
    others = [
        changed(plain, protocol=HoldOut().record()),
        changed(plain, seed=3, channel="red"),
        ungrouped(plain),
    ]
    assert set(file_stems(rankings([plain, *others]))) == {
        "Buro-scans-5-fold",
        "Buro-scans-hold-out-500-300",
        "Buro-scans-5-fold-seed-3-red",
        "Buro-scans-UNGROUPED-5-fold",
    }
    regrouped = make_result("a", 0.8, catalogue=make_catalogue(groups=25))
    regrouped = changed(regrouped, simulated=False, dataset=part("buro_scans"))
    assert len({stem.lower() for stem in file_stems(rankings([plain, regrouped]))}) == 2


def test_a_repeated_first_key_is_printed_once_in_each_part():
    table = to_latex([{"method": "ours", "class": i, "n": 1} for i in range(60)], keys=2)
    assert table.count("ours") == table.count(r"\begin{tabular}") == 2
