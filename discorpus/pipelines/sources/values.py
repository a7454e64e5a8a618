"""Values in each of the types and spellings that dumps and spreadsheets give them.

Each function raises ValueError, with the cause and the remedy, for a value that it would have to guess at.
"""

import math
import re
from datetime import UTC, date, datetime
from decimal import Decimal

_MISSING = frozenset({"", "null", "none", "nan", "nat", "na", "n/a", "#n/a", "<na>", "\\n"})
_BOOLEANS = {"true": True, "t": True, "yes": True, "y": True, "1": True, "1.0": True}
_BOOLEANS |= {"false": False, "f": False, "no": False, "n": False, "0": False, "0.0": False}
_WHOLE = re.compile(r"([+-]?\d{1,18})(?:[.,]0{1,2})?")
_SECONDS = re.compile(r"-?\d{1,19}(?:\.\d+)?")
_YEAR_5000 = 10**11
_SPREADSHEET_DAYS = range(36_526, 73_051)  # 2000 to 2099


def is_missing(value: object) -> bool:
    """Whether a cell that is not free text holds one of the usual spellings of nothing."""
    if isinstance(value, str):
        return value.strip().lower() in _MISSING
    return value is None or (isinstance(value, float) and math.isnan(value))


def to_text(value: object) -> str:
    """Free text. Numbers count, since a comment such as "42" comes back from a spreadsheet as one."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, int | float):
        return "" if is_missing(value) else str(value)
    raise ValueError("is not text")


def to_name(value: object) -> str | None:
    """An id, or the name of an account or subreddit."""
    return to_text(value).strip() or None


def bare_subreddit(name: str) -> str:
    return name.strip().strip("/").removeprefix("r/")


def subreddit_name(name: str) -> str:
    """One spelling for each way in which people type it."""
    return bare_subreddit(name.lower())


def to_score(value: object) -> int | None:
    if type(value) is int and abs(value) < 2**63:
        return value
    if is_missing(value):
        return None
    if whole := _WHOLE.fullmatch(str(value).strip().replace("−", "-")):
        return int(whole[1])
    raise ValueError("is not a whole number; write it in digits alone, as in 1234")


def to_flag(value: object) -> bool:
    if isinstance(value, bool):
        return value
    if is_missing(value):
        return False
    if (flag := _BOOLEANS.get(str(value).strip().lower())) is None:
        raise ValueError("is neither true nor false")
    return flag


def to_time(value: object) -> int | None:
    """Seconds since 1970, from those, a finer unit or an ISO 8601 date, which is UTC unless it says not."""
    if type(value) is int and 0 <= value < _YEAR_5000:
        return value
    if isinstance(value, str) and len(value) == 10 and value.isdecimal():
        return int(value)
    if is_missing(value):
        return None
    if isinstance(value, str):
        value = _parse_time(value.strip())
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal) or not -1 <= value < 2**63:
        raise ValueError("is not a time")
    seconds = int(value)
    while seconds >= _YEAR_5000:  # pandas writes milliseconds or nanoseconds
        seconds //= 1000
    return None if seconds == -1 else seconds  # ConvoKit's "unknown"


def _parse_time(text: str) -> int | datetime:
    remedy = "write seconds since 1970 or an ISO date such as 2024-01-31 18:30:00"
    if _SECONDS.fullmatch(text) and not (len(text) == 8 and text.startswith("20")):
        seconds = int(text.partition(".")[0])
        if seconds in _SPREADSHEET_DAYS:
            raise ValueError(f"looks like a spreadsheet's day number; {remedy}")
        return seconds
    try:
        return datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        raise ValueError(f"is not an unambiguous time; {remedy}") from None
