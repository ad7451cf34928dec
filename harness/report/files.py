"""The report's figures as PDF, and its tables as CSV and LaTeX, for a paper."""

from collections.abc import Iterator, Sequence
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from harness.analysis.audit.verdict import word_of
from harness.analysis.classes import class_rows
from harness.analysis.comparison import comparison_row, comparisons
from harness.analysis.conditions import AcrossMatrix, across_matrices, condition_rows
from harness.analysis.devices import device_rows
from harness.analysis.export import to_csv
from harness.analysis.mistakes import mistake_rows
from harness.analysis.ranking import RankedResult, Ranking, rankings
from harness.core.errors import InputError, bullets
from harness.core.files import atomic
from harness.core.records import Result
from harness.evaluation.metrics import withholds_classes
from harness.evaluation.totals import summed_confusion
from harness.report import drawing, latex, methods, tables
from harness.report.classes import class_texts
from harness.report.columns import selection_rows, selection_texts
from harness.report.conditions import KEY, condition_tables
from harness.report.drawing import Plot
from harness.report.file_names import file_stems, slug
from harness.report.maps import defect_rows
from harness.report.page import plots
from harness.report.tuning import tuning_rows
from harness.report.withheld import device_texts

MOST_CONFUSIONS = 3
"""Drawn as PDF. The tables have them all."""


def export_files(results: Sequence[Result], folder: Path, record: Path) -> list[Path]:
    """Write `DATASET-PROTOCOL-WHAT.pdf`, `.csv` and `.tex` for each ranking; return their paths.

    A CSV file has no place for a marker, so `record` lists the digest of all that was exported.
    Any other file, an edited export included, is the user's and is never replaced.
    """
    files: dict[Path, bytes] = {}
    found = rankings(results)
    across = across_matrices(found)
    for stem, ranking in zip(file_stems(found), found, strict=True):
        files |= {folder / f"{stem}-{name}": content for name, content in _files(ranking, across)}
    ours = {sha256(content).hexdigest() for content in files.values()}
    if record.exists():
        ours.update(record.read_text().split())
    existing = {path: sha256(path.read_bytes()).hexdigest() for path in files if path.exists()}
    if foreign := [path.name for path, digest in existing.items() if digest not in ours]:
        raise InputError(
            f"--export would replace files in {folder} that were edited, or not exported from "
            f"these results. Move them away, or give --export another folder.{bullets(foreign)}"
        )
    for path, content in {record: "\n".join(sorted(ours)).encode(), **files}.items():
        with atomic(path, durable=False) as stream:
            stream.write(content)
    return list(files)


def _files(ranking: Ranking, across: Sequence[AcrossMatrix]) -> Iterator[tuple[str, bytes]]:
    for plot in plots(ranking, across):
        yield f"{plot.name}.pdf", plot.render("pdf", ranking)
    for name, title, matrix in _matrices(ranking):
        yield (
            f"{name}.pdf",
            Plot(name, title, "", partial(matrix.draw, title)).render("pdf", ranking),
        )
    for entry in ranking.entries:
        if entry.result.audit and entry.result.audit.evidence:
            yield f"evidence-{entry.rank}.png", entry.result.audit.evidence
    withheld = withholds_classes(ranking.first)
    classified, by_device = ([], ranking.scored) if withheld else (ranking.scored, [])
    data = {
        "ranking": [entry.row for entry in ranking.entries],
        "selection": selection_rows(ranking),
        "pairs": [comparison_row(each) for each in comparisons(ranking)],
        "confusion": [_of(e) | row for e in classified for row in _confusion_rows(e)],
        "classes": [_of(e) | row for e in classified for row in class_rows(e.result)],
        "mistakes": [
            row | _of(e)
            for e in classified
            for row in mistake_rows(e.result.folds, e.result.catalogue)
        ],
        "devices": [_of(e) | row for e in by_device for row in device_rows(e.result)],
        "defects": [_of(e) | row for e in ranking.scored for row in defect_rows(e)],
        "tallies": [_of(e) | row for e in ranking.scored for row in tables.tally_rows(e)],
        "tuning": [_of(e) | row for e in ranking.scored for row in tuning_rows(e.result.folds)],
        "audit": [
            _of(e) | row for e in ranking.entries if e.result.audit for row in e.result.audit.rows
        ],
        "configurations": methods.configuration_rows(ranking),
    }
    yield from ((f"{name}.csv", to_csv(rows).encode()) for name, rows in data.items() if rows)
    # CSV keeps every column at full precision; a table for a paper is rounded to fit its page.
    typeset = {
        "ranking": latex.ranking_table(ranking),
        "pairs": latex.pairs_table(ranking),
        "selection": latex.described(ranking, selection_texts(ranking), "In per cent."),
        "classes": latex.described(ranking, class_texts(data["classes"]), "In per cent.", keys=2),
        "devices": latex.described(
            ranking, list(map(device_texts, data["devices"])), "In per cent.", keys=2
        ),
        "audit": latex.described(ranking, list(map(_audit_texts, data["audit"])), keys=2),
    }
    for name, rows in data.items():
        if rows and name != "mistakes":
            table = typeset.get(name) or latex.described(ranking, rows, keys=2)
            yield f"{name}.tex", table.encode()
    if further := condition_rows([entry.result for entry in ranking.entries]):
        yield "conditions.csv", to_csv(further).encode()
    for title, texts in condition_tables(ranking, across).items():
        name, note = slug(title).lower(), f"{title}; {ranking.metric.title} {KEY}"
        yield f"{name}.csv", to_csv(texts).encode()
        yield f"{name}.tex", latex.described(ranking, texts, note).encode()
    yield "methods.txt", f"{methods.paragraph(ranking)}\n".encode()


def _matrices(ranking: Ranking) -> Iterator[tuple[str, str, tables.Matrix]]:
    if ranking.against_best:
        title = "Lead of the row over the column, in points; coloured where adjusted p < 0.05"
        yield "significance", title, tables.significance(ranking)
    if withholds_classes(ranking.first):
        return
    for entry in ranking.scored[:MOST_CONFUSIONS]:
        title = f"{drawing.label(entry)}: answers, as % of each true class (row)"
        yield f"confusion-{entry.rank}", title, tables.confusion_matrix(entry)


def _of(entry: RankedResult) -> dict[str, Any]:
    return {"configuration": entry.marked_name}


def _audit_texts(row: dict[str, Any]) -> dict[str, str]:
    texts = {"configuration": row["configuration"], "check": row["check"]}
    return texts | {"finding": f"{word_of(row).capitalize()}. {row['detail']}"}


def _confusion_rows(entry: RankedResult) -> list[dict[str, Any]]:
    classes = entry.result.catalogue.classes
    counts = summed_confusion(entry.result.folds, entry.result.catalogue)
    return [
        {"true": true} | {f"as {given}": count for given, count in zip(classes, row, strict=True)}
        for true, row in zip(classes, counts.tolist(), strict=True)
    ]
