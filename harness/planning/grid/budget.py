"""A time budget as users write it."""

import re

UNITS = {
    "d": 86400, "day": 86400, "h": 3600, "hr": 3600, "hour": 3600,
    "m": 60, "min": 60, "minute": 60, "s": 1, "sec": 1, "second": 1,
}  # fmt: skip
_PART = re.compile(rf"(\d{{1,9}}(?:\.\d+)?)\s*({'|'.join(UNITS)})(?:(?<=[a-z]{{2}})s)?(?![a-z])\s*")


def budget_seconds(text: str) -> float:
    """Of `90s`, `30m`, `1.5 hours` or `1h30m`. A bare number could be either, and is refused."""
    text = text.strip().lower()
    seconds = sum(float(number) * UNITS[unit] for number, unit in _PART.findall(text))
    if _PART.sub("", text) or not seconds:
        raise ValueError("give a time above zero with its unit, such as 90s, 30m or 1h30m")
    return seconds
