"""One row of an audit, and how a stored audit is summed up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from harness.analysis.inference import Interval

Subject = Literal["data", "method"]
Row = Mapping[str, Any]
"""A stored `Verdict`. Those of release 0.2.0 have no `subject`, and none is the overall one."""

OVERALL = "overall"
OUTDATED = "outdated"


@dataclass(frozen=True)
class Verdict:
    check: str
    subject: Subject
    passed: bool | None
    """None: inconclusive, or only for information. For the data, false means a shortcut."""
    detail: str
    informational: bool = False


def note(check: str, detail: str) -> Verdict:
    return Verdict(check, "method", None, detail, informational=True)


def percent(score: "Interval") -> str:
    return f"{score.mean:.0%} (95% interval {score.low:.0%} to {score.high:.0%})"


def word_of(row: Row) -> str:
    """A shortcut in the data is `found`, not `failed`: the method may well ignore it."""
    if row.get("informational"):
        return "note"
    if row.get("subject") == "data":
        return "clear" if row["passed"] else "found"
    return {True: "passed", False: "failed", None: "inconclusive"}[row["passed"]]


def overall_of(rows: Sequence[Row]) -> tuple[str, str]:
    """An audit's verdict as a word, and the reason for it."""
    for row in rows:
        if row["check"] == OVERALL:
            return word_of(row), row["detail"]
    reason = "It was made by an earlier release, whose checks give no overall verdict."
    if failed := [row["check"] for row in rows if row["passed"] is False]:
        reason += f" These failed: {', '.join(failed)}."
    return OUTDATED, f"{reason} Run 'harness audit' again."


def sections_of(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """All rows but the overall one, under their headings."""
    sections: dict[str, list[Row]] = {}
    for row in rows:
        if row.get("informational"):
            sections.setdefault("For information", []).append(row)
        elif row["check"] != OVERALL:
            heading = f"The {row['subject']}" if "subject" in row else "Checks"
            sections.setdefault(heading, []).append(row)
    return sections
