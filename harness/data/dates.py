"""A column of dates in any common spelling. Nothing ambiguous is guessed."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime

from dateutil import parser

_YEAR_LAST = re.compile(r"(\d\d?)(?:[-/. ] ?(\d\d?)[-/. ] ?\d{4}|[/.](\d\d?)[/.]\d\d)(?!\d)")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.:_ ](\d\d?)(?:[-/.:_ ](\d\d?))?\.?(?![\d/.:-])")
_FOUR_DIGIT_YEAR = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)")
_SPREADSHEET = re.compile(r"\d\d?-[A-Za-z]{3}-\d\d(?!\d)")
_REMEDY = "write it as 2012-03-31 or 2012-03-31 14:05"


def parse_times(texts: Mapping[int, str]) -> tuple[dict[int, datetime], dict[int, str]]:
    """The times, and what is wrong with the rest, both by line."""
    orders = {_day_first(text) for text in texts.values()} - {None}
    day_first = orders.pop() if len(orders) == 1 else None
    times, faults = {}, {}
    known: dict[str, datetime] = {}
    for line, text in texts.items():
        try:
            times[line] = known[text] = known.get(text) or naive(_parse(text, day_first))
        except _Ambiguous:
            faults[line] = f"the time '{text}' may have the day or the month first; {_REMEDY}"
        except (ValueError, OverflowError):
            faults[line] = f"the time '{text}' is not a date with a clear year; {_REMEDY}"
    return times, faults


def naive(time: datetime) -> datetime:
    """In UTC where a zone is given, so that any two times compare."""
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


class _Ambiguous(Exception):
    pass


def _day_and_month(text: str) -> tuple[int, int] | None:
    """The two numbers before the year, in either order."""
    match = _YEAR_LAST.search(text)
    if match is None or re.search(r"[\d:/.-]$", text[: match.start()]):
        return None
    return int(match[1]), int(match[2] or match[3])


def _day_first(text: str) -> bool | None:
    """What this one value proves about its column."""
    first, second = _day_and_month(text) or (0, 0)
    return None if (first > 12) == (second > 12) else first > 12


def _parse(text: str, day_first: bool | None) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if match := _YEAR_FIRST.match(text):
        # Checked here, since dateutil would read 2012-13-01 as the 13th of January.
        day = date(int(match[1]), int(match[2]), int(match[3] or 1))
        text, day_first = f"{day}{text[match.end() :]}", False
    elif numbers := _day_and_month(text):
        if day_first is None and numbers[0] != numbers[1]:
            raise _Ambiguous
    elif not (_FOUR_DIGIT_YEAR.search(text) or _SPREADSHEET.match(text)):
        raise ValueError(text)
    return parser.parse(text, default=datetime(1, 1, 1), dayfirst=bool(day_first), tzinfos=_zone)


def _zone(name: str | None, offset: int | None) -> int | None:
    """A bare abbreviation such as CET is ignored: dateutil would read it by the machine's zone."""
    return offset
