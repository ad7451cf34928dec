"""Text for people to read."""

import re

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """The text with its control characters spelled out, so that none acts on a terminal."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    """Such as "1 fold" and "1,900 folds"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def duration(seconds: float) -> str:
    for unit, length in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 1.5 * length:
            decimals = 1 if seconds < 10 * length else 0
            return f"{seconds / length:.{decimals}f} {unit}"
    return f"{max(1, round(seconds))} s"
