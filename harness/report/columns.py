"""The numbers that the terminal, the page and the LaTeX tables all show, as text."""

from typing import Any

from harness.analysis.export import Best
from harness.analysis.findings import interval_text, p_text
from harness.analysis.ranking import Comparison, RankedResult, Ranking
from harness.analysis.scores import Scores
from harness.analysis.selection import family_selection, overall_selection, sweep_selections
from harness.evaluation.metrics import Metric, main_metrics, metrics_of


def ranking_columns(ranking: Ranking, *, brief: bool = False) -> dict[str, list[str]]:
    """By heading, a text for each entry. The ranking metric and its interval come first."""
    first, *others = main_metrics(ranking.first) if brief else metrics_of(ranking.first)
    entries = ranking.entries
    columns = {first.title: _metric_column(ranking, first)}
    columns["95% interval"] = [_interval(entry) for entry in entries]
    for metric in others:
        if metric.tabulated(ranking.first.catalogue):
            columns[metric.title] = _metric_column(ranking, metric)
    columns["fit s"] = [_seconds(entry.row["fit_seconds"]) for entry in entries]
    if any(entry.result.audit for entry in entries):
        columns["audit"] = [entry.row["audit"] or "-" for entry in entries]
    return columns


def comparison_columns(comparison: Comparison) -> dict[str, str]:
    p = p_text(comparison.adjusted_p)
    return {
        "lead": f"{100 * comparison.difference.mean:+z.1f}",
        "95% interval": interval_text(comparison),
        "adjusted p": f"* {p}" if comparison.significant else p,
    }


def selection_rows(ranking: Ranking) -> list[dict[str, Any]]:
    """Each best of several that a reader might quote, with its score corrected for selection."""
    picks = {
        "all methods": overall_selection(ranking),
        "the CNNs": family_selection(ranking, "cnn"),
        "the baselines": family_selection(ranking, "baseline"),
    } | sweep_selections(ranking)
    rows: dict[tuple[RankedResult, int], dict[str, Any]] = {}
    # Of several names for the same candidates, the last and narrowest one stays.
    for among, picked in picks.items():
        if picked:
            rows[picked.best, picked.candidates] = {
                "among": among,
                "configurations": picked.candidates,
                "best": picked.best.marked_name,
                "measured": picked.best.score,
                "corrected": picked.corrected,
            }
    return list(rows.values())


def selection_texts(ranking: Ranking) -> list[dict[str, str]]:
    return [
        {
            "best of": f"{row['among']} ({row['configurations']:,}): {row['best']}",
            "measured": percent(row["measured"]),
            "corrected": percent(row["corrected"]),
        }
        for row in selection_rows(ranking)
    ]


def condition_text(scores: Scores | None) -> str:
    """Marked where the condition has fewer folds than were asked for."""
    if scores is None:
        return "-"
    return percent(scores.mean) if scores.result.complete else f"{percent(scores.mean)}?"


def percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.1f}"


def percent_range(low: float | None, high: float | None) -> str:
    return "-" if low is None else f"{percent(low)}-{percent(high)}"


def _metric_column(ranking: Ranking, metric: Metric) -> list[str]:
    """All that read the same as the best are `Best`, except those with too few folds to rank."""
    texts = {entry: _number(entry, metric) for entry in ranking.entries}
    known = [entry for entry in ranking.scored if entry.row[metric.name] is not None]
    rivals = [entry for entry in known if entry.scores.provisional == known[0].scores.provisional]
    if len(known) > 1:
        extreme = min if metric.lower_is_better else max
        best = texts[extreme(rivals, key=lambda entry: entry.row[metric.name])]
        texts |= {entry: Best(best) for entry in rivals if texts[entry] == best}
    return list(texts.values())


def _number(entry: RankedResult, metric: Metric) -> str:
    if (value := entry.row[metric.name]) is None:
        return "-"
    return percent(value) if metric.percent else f"{value:.2f}"


def _interval(entry: RankedResult) -> str:
    if not entry.result.folds:
        return "-"
    return percent_range(entry.interval.low, entry.interval.high)


def _seconds(value: float | None) -> str:
    if value is None:
        return "-"
    if value < 1:
        return f"{value:.2f}"
    return f"{value:.1f}" if value < 100 else f"{value:.0f}"
