"""One line of an audit."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    check: str
    passed: bool | None
    """None: inconclusive, or only for information."""
    detail: str
    informational: bool = False


def information(check: str, detail: str) -> Verdict:
    return Verdict(check, None, detail, informational=True)
