"""What the stored audits add to a ranking's conclusions."""

from typing import Literal

from harness.analysis.audit.verdict import overall_of
from harness.analysis.findings import Finding
from harness.analysis.ranking import Ranking
from harness.core.text import visible
from harness.evaluation.metrics import withholds_classes

TONES: dict[str, Literal["plain", "alarm"]] = {"passed": "plain", "failed": "alarm"}


def audit_verdicts(ranking: Ranking) -> list[Finding]:
    """The overall verdict of each audited result, in rank order. They lead the conclusions."""
    found = []
    for entry in ranking.entries:
        if entry.result.audit:
            word, reason = overall_of(entry.result.audit.rows)
            text = visible(f"Audit of {entry.name}: {word}. {reason}")
            found.append(Finding(TONES.get(word, "warning"), text))
    return found


def missing_audit(ranking: Ranking) -> list[Finding]:
    best = ranking.best
    if not best or best.result.audit or best.family == "control":
        return []
    if withholds_classes(best.result) or not best.scores.beats_chance():
        return []
    text = "The best method is not audited: 'harness audit' tests whether it reads the device."
    return [Finding("plain", text)]
