"""The report as one HTML file that needs no network and runs no script."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harness.analysis.audit.findings import audit_verdicts, missing_audit
from harness.analysis.audit.verdict import overall_of, sections_of, word_of
from harness.analysis.conditions import AcrossMatrix, across_matrices
from harness.analysis.export import Best
from harness.analysis.findings import conclusions, headline
from harness.analysis.ranking import Ranking, rankings
from harness.core.files import atomic, require_ours
from harness.core.records import Result
from harness.evaluation.metrics import withholds_classes
from harness.report import REPORT_MARKER, methods, tables
from harness.report.boxplots import box_plots
from harness.report.charts import charts
from harness.report.classes import class_plots, class_tables
from harness.report.columns import ranking_columns, selection_texts
from harness.report.conditions import KEY, across_plots, condition_plots, condition_tables
from harness.report.drawing import FAMILY_NAMES, Plot
from harness.report.maps import maps
from harness.report.mistakes import gallery
from harness.report.templates import base64, page_templates
from harness.report.tuning import tuning_plots, tuning_rows
from harness.report.withheld import device_tables, withheld_plots
from harness.store.results import Store

MOST_RANKED = 15
"""Lower ranks are folded away, except controls, audited results and those with failed folds."""
MOST_CELLS = 8000
"""Of all a ranking's confusion matrices together."""


def write_report(
    results: Sequence[Result], path: Path, store: Store | None = None, *, figures: bool = True
) -> None:
    """Write the page. The figures take most of the time, so a run in progress leaves them out.

    `store` leads to the images, for pictures of the mistakes.
    """
    require_ours(path, REPORT_MARKER)
    templates = page_templates()
    templates.filters.update({each.__name__: each for each in (overall_of, sections_of, word_of)})
    templates.tests["best"] = lambda text: isinstance(text, Best)
    times = [fold.finished for result in results for fold in result.folds]
    found = rankings(results)
    across = across_matrices(found)
    page = templates.get_template("page.html.j2").render(
        sections=[_section(ranking, across, store, figures) for ranking in found],
        configurations=len(results),
        folds=len(times),
        finished=f"{datetime.fromtimestamp(max(times), UTC):%Y-%m-%d %H:%M} UTC" if times else None,
        families=FAMILY_NAMES,
        conditions_key=KEY,
        figures=figures,
    )
    with atomic(path, durable=False) as stream:
        stream.write(page.encode(errors="backslashreplace"))


def plots(ranking: Ranking, across: Sequence[AcrossMatrix] = ()) -> list[Plot]:
    drawers = box_plots, condition_plots, class_plots, withheld_plots, charts, tuning_plots, maps
    return [*across_plots(ranking, across), *(plot for draw in drawers for plot in draw(ranking))]


def _section(
    ranking: Ranking, across: Sequence[AcrossMatrix], store: Store | None, figures: bool
) -> dict[str, Any]:
    with_matrix = ranking.scored[: max(MOST_CELLS // len(ranking.first.catalogue.classes) ** 2, 1)]
    if withholds_classes(ranking.first):
        with_matrix = []
    failed = [entry for entry in ranking.entries if entry.result.failures]
    audited = [entry for entry in ranking.entries if entry.result.audit]
    drawn = plots(ranking, across) if figures else []
    return {
        "ranking": ranking,
        "headline": headline(ranking),
        "findings": conclusions(ranking, missing_audit(ranking)),
        "verdicts": audit_verdicts(ranking),
        "columns": ranking_columns(ranking),
        "selections": selection_texts(ranking),
        "conditions": condition_tables(ranking, across),
        "unfolded": {*ranking.entries[:MOST_RANKED], *ranking.top(0), *failed, *audited},
        "audited": audited,
        "significance": tables.significance(ranking) if ranking.against_best else None,
        "plots": [(plot, base64(plot.render("svg", ranking))) for plot in drawn],
        "confusions": [(entry, tables.confusion_matrix(entry)) for entry in with_matrix],
        "devices": device_tables(ranking),
        "classes": class_tables(ranking),
        "gallery": gallery(ranking, store) if figures else None,
        "tallies": [(e, rows) for e in ranking.scored if (rows := tables.tally_rows(e))],
        "tuned": [(e, rows) for e in ranking.scored if (rows := tuning_rows(e.result.folds))],
        "failed": failed,
        "methods": methods.paragraph(ranking),
        "environment": methods.environment(ranking),
        "configurations": methods.configuration_rows(ranking),
    }
