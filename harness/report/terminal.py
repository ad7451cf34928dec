"""The ranked tables that end a run, and the tables of `harness compare`."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from harness.analysis.audit.findings import audit_verdicts, missing_audit
from harness.analysis.comparison import comparisons
from harness.analysis.conditions import Series, series_of
from harness.analysis.findings import Finding, conclusions, headline
from harness.analysis.ranking import Ranking, rankings
from harness.core.records import Result
from harness.core.text import visible
from harness.report.columns import comparison_columns, condition_text, ranking_columns

STYLES = {"plain": "", "warning": "yellow", "alarm": "bold red"}
MOST_PAIRED = 6
"""With more results than this, only the comparisons with the best method are shown."""


def results_tables(results: Iterable[Result]) -> RenderableType:
    """One table for each set of comparable results, with its conclusions under it."""
    parts: list[RenderableType] = []
    for ranking in rankings(results):
        parts += [Text(), *_heading(ranking), _ranking_table(ranking)]
        for series in series_of(ranking):
            title = Text(f"{series.title} ({ranking.metric.title}, in per cent)")
            parts += [Text(), title, _series_table(series)]
        parts += _conclusions(ranking)
    return Group(*parts[1:])


def comparison_tables(found: Sequence[Ranking]) -> RenderableType:
    parts: list[RenderableType] = []
    for ranking in found:
        parts += [*_heading(ranking), *_conclusions(ranking, missing_audit(ranking))]
        parts.append(Text())
        if ranking.against_best:
            parts += [_comparison_table(ranking), Text()]
    if len(found) > 1:
        parts.append(Text("Results under different headings have different folds: never paired."))
    if any(ranking.against_best for ranking in found):
        key = (
            "Leads are in percentage points, and * marks a significant one. Intervals and p-values "
            "are both adjusted for the number of comparisons, which --method and --patcher reduce."
        )
    else:
        key = "There is nothing to compare with yet: run a second configuration on the same data."
    return Group(*parts, Text(key, "dim"))


def _heading(ranking: Ranking) -> list[Text]:
    return [Text(ranking.title, "bold"), Text(ranking.description)]


def _conclusions(ranking: Ranking, more: Iterable[Finding] = ()) -> list[Text]:
    audits = [Text(each.text, STYLES[each.tone]) for each in audit_verdicts(ranking)]
    findings = [Text(each.text, STYLES[each.tone]) for each in conclusions(ranking, more)]
    return [Text(), *audits, Text(headline(ranking), "bold"), *findings]


def _table(words: str, numbers: Iterable[str]) -> Table:
    """A table in which words wrap, and numbers are never cut."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    table.add_column("#", justify="right", no_wrap=True)
    table.add_column(Text(words), overflow="fold")
    for heading in numbers:
        table.add_column(Text(heading.replace(" ", "\n", 1)), justify="right", no_wrap=True)
    return table


def _ranking_table(ranking: Ranking) -> Table:
    # One column of words wraps far better at 80 characters than two.
    patchers = {entry.result.setup.patcher.label for entry in ranking.entries}
    words = f"method, on {visible(patchers.pop())}" if len(patchers) == 1 else "method on patcher"
    columns = ranking_columns(ranking, brief=True)
    table = _table(words, columns)
    for entry, *numbers in zip(ranking.entries, *columns.values(), strict=True):
        name = Text(entry.name)
        name.highlight_regex(" on .*", "dim")
        if entry.family == "control":
            name.append(" (control)", "cyan")
        if entry.row["protocol"] != ranking.protocol:
            name.append(f" ({entry.row['protocol']})")
        if entry.marks:
            name.append(f" [{', '.join(entry.marks)}]", "red" if entry.result.failures else "dim")
        table.add_row(str(entry.rank) if entry.result.folds else "-", name, *numbers)
    return table


def _series_table(series: Series) -> Table:
    table = _table("method", series.levels)
    for entry, row in series.scores.items():
        table.add_row(str(entry.rank), Text(entry.name), *map(condition_text, row))
    return table


def _comparison_table(ranking: Ranking) -> Table:
    tests = list(ranking.against_best.values())
    headings = comparison_columns(tests[0])
    if len(ranking.scored) > MOST_PAIRED:
        table = _table(f"{tests[0].first.name} against", headings)
        for test in tests:
            name = Text(test.second.marked_name)
            table.add_row(str(test.second.rank), name, *comparison_columns(test).values())
        return table
    table = _table("pair", headings)
    for test in comparisons(ranking):
        ranks = f"{test.first.rank}-{test.second.rank}"
        pair = Text(f"{test.first.marked_name} vs {test.second.marked_name}")
        table.add_row(ranks, pair, *comparison_columns(test).values())
    return table
