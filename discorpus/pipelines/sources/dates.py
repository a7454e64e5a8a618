"""Times, as numbers and as dates in any order that leaves no doubt."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import lru_cache

from discorpus.pipelines.sources.values import is_missing

_YEAR_5000 = 10**11
_SPREADSHEET_DAYS = range(36_526, 73_051)  # 2000 to 2099
_DAYS_TO_1970 = 25_569
_SECONDS = re.compile(r"-?\d{1,19}(?:\.\d+)?|\d\.\d+e\+\d\d|\d\.\d{9,}E\+\d\d")  # 1.68E+09 is rounded
_GROUPED = re.compile(r"(\d(?:[,.'’\s]\d{3}){3,4}|\d{10})(?:[.,]\d{1,2})?")
_YEAR_LAST = re.compile(r"(?:[A-Za-z]{3,9},? )?(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d),?(.*)")
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-])|\([\w ]+\)$")  # dateutil would turn GMT+0100 round
# Abbreviations that stand for one offset. CST and IST do not.
_ZONE_HOURS = {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2}
_REMEDY = "write seconds since 1970 or an ISO date such as 2024-01-31 18:30:00"
_SET_ORDER = "set day_first = true or false under [columns] in a recipe"


class UnknownOrder(ValueError):
    """A date such as 01/02/2024."""


class Dates:
    """Reads the times of one file, where 13/04/2023 shows how to read 01/05/2023.

    `look_ahead` reads the file from its start for a date that shows whether the day comes first.
    """

    def __init__(self, day_first: bool | None, look_ahead: Callable[[], bool | None] = lambda: None) -> None:
        self.day_first, self._is_given = day_first, day_first is not None
        self.has_year_last = False
        self._look_ahead = lru_cache(look_ahead)

    def to_time(self, value: object) -> int | None:
        """Seconds since 1970. A date is in UTC unless it says otherwise."""
        if type(value) is int and -1 <= value < _YEAR_5000:
            return None if value == -1 else value
        if isinstance(value, str) and len(digits := value.removesuffix(".0")) == 10 and digits.isdecimal():
            return int(digits)
        if is_missing(value):
            return None
        if isinstance(value, str):
            value = self._parse(value.strip())
        if isinstance(value, date):
            moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
            return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
        if isinstance(value, bool) or not isinstance(value, int | float | Decimal) or not -1 <= value < 2**63:
            raise ValueError("is not a time")
        seconds = int(value)
        while seconds >= _YEAR_5000:  # pandas writes milliseconds or nanoseconds
            seconds //= 1000
        return None if seconds == -1 else seconds  # ConvoKit's "unknown"

    def _parse(self, text: str) -> int | datetime:
        if _SECONDS.fullmatch(text) and not (len(text) == 8 and text.startswith("20")):
            number = Decimal(text)
            # Nothing was posted in the first day of 1970, so these are a spreadsheet's days since 1900.
            return (
                round((number - _DAYS_TO_1970) * 86_400) if int(number) in _SPREADSHEET_DAYS else int(number)
            )
        if grouped := _GROUPED.fullmatch(text):
            return int(re.sub(r"\D", "", grouped[1]))
        if numeric := _YEAR_LAST.fullmatch(text):
            first, second = int(numeric[1]), int(numeric[3])
            day, month = (first, second) if self._is_day_first(first, second) else (second, first)
            text = f"{('20' + numeric[4])[-4:]}-{month:02}-{day:02}{numeric[5]}"
            if month > 12:  # dateutil would swap them
                raise UnknownOrder(f"has no month where day_first expects one; {_SET_ORDER}")
        with suppress(ValueError):
            return datetime.fromisoformat(text.removesuffix(" UTC"))
        return _parse_freely(text)

    def _is_day_first(self, first: int, second: int) -> bool:
        if first == second or self._is_given:
            self.has_year_last = True
            return bool(self.day_first)
        if min(first, second) > 12:
            raise ValueError(f"is not a date; {_REMEDY}")
        if max(first, second) > 12:
            if self.day_first not in (None, first > 12):
                raise UnknownOrder(f"has day and month in another order than the dates above it; {_REMEDY}")
            self.day_first, self.has_year_last = first > 12, True
        elif self.day_first is None:
            self.day_first = self._look_ahead()
        if self.day_first is None:
            raise UnknownOrder(f"could have the day or the month first; {_SET_ORDER}, or write an ISO date")
        return self.day_first


def _parse_freely(text: str) -> datetime:
    from dateutil import parser

    text = _NAMED_OFFSET.sub("", text[:100])
    with suppress(ValueError, ArithmeticError):
        moment = parser.parse(text, default=datetime(4, 1, 1), tzinfos=_offset)
        # What the text leaves out is taken from the default, and then a second default shows it.
        is_whole = moment.year > 1969 and (
            1 not in (moment.month, moment.day)
            or moment == parser.parse(text, default=datetime(4, 3, 3), tzinfos=_offset)
        )
        if is_whole and re.search(r"^\d{4}|[A-Za-z]{3}", text):  # numbers alone must start with the year
            return moment
    raise ValueError(f"is not a whole date in a known time zone; {_REMEDY}")


def _offset(zone: str | None, seconds: int | None) -> int | None:
    if seconds is not None or zone is None:
        return seconds
    if zone not in _ZONE_HOURS:
        raise ValueError(zone)
    return _ZONE_HOURS[zone] * 3600
