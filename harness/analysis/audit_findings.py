"""What the stored audits add to a ranking's conclusions."""

from collections.abc import Mapping, Sequence
from typing import Any

from harness.analysis.findings import Finding
from harness.analysis.ranking import Ranking
from harness.core.text import visible

Audits = Mapping[str, Sequence[Mapping[str, Any]]]
"""Rows with `check`, `passed` and `detail`, by the key of the result that was audited."""


def audit_findings(ranking: Ranking, audits: Audits) -> list[Finding]:
    """Every failed check, and how the best method's audit went."""
    found = []
    for entry in ranking.scored:
        rows = audits.get(entry.result.setup.key, [])
        for row in rows:
            if row["passed"] is False:
                text = f"{entry.name} FAILED the audit's {row['check']} check: {row['detail']}"
                found.append(Finding("alarm", visible(text)))
        if entry is not ranking.best or entry.family == "control":
            continue
        if not rows and entry.interval.low > ranking.chance:
            text = "The best method is not audited: 'harness audit' tests if it reads the scene."
            found.append(Finding("plain", text))
        elif rows and not any(row["passed"] is False for row in rows):
            passed = ", ".join(row["check"] for row in rows if row["passed"]) or "no check"
            text = f"In its audit the best method passed {passed}"
            if undecided := ", ".join(row["check"] for row in rows if row["passed"] is None):
                text += f"; no verdict on {undecided}"
            found.append(Finding("plain", visible(f"{text}.")))
    return found
