"""The ranking and its comparisons as tables for a paper."""

from harness.analysis.comparison import listed_pairs
from harness.analysis.export import Rows
from harness.analysis.latex.table import to_latex
from harness.analysis.ranking import Ranking
from harness.report.columns import comparison_columns, ranking_columns, selection_rows

MOST_CORRECTED = 6
"""In the note under the ranking. The table of selections has them all."""


def described(ranking: Ranking, rows: Rows, more: str = "", keys: int = 1) -> str:
    """A table with a note that says what data and protocol it comes from."""
    return to_latex(rows, f"{ranking.title}: {ranking.description}. {more}".strip(), keys)


def ranking_table(ranking: Ranking) -> str:
    names = [
        entry.marked_name + (" (control)" if entry.family == "control" else "")
        for entry in ranking.entries
    ]
    columns = {"configuration": names} | ranking_columns(ranking)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    note = "Over all folds; the best values are bold."
    if picks := selection_rows(ranking)[:MOST_CORRECTED]:
        corrected = "; ".join(
            f"{row['corrected']:.1%} among {row['among']} ({row['configurations']:,})"
            for row in picks
        )
        note += f" The best {ranking.metric.title}, corrected for selection: {corrected}."
    return described(ranking, rows, note)


def pairs_table(ranking: Ranking, all_pairs: bool = False) -> str:
    rows = [
        {"first": each.first.marked_name, "second": each.second.marked_name}
        | comparison_columns(each)
        for each in listed_pairs(ranking, all_pairs)
    ]
    note = f"Leads are in points of {ranking.metric.title}; * marks a significant one."
    return described(ranking, rows, note, keys=2)
