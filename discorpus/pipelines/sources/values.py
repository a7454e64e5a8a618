"""Values in each of the types and spellings that dumps, scripts and spreadsheets give them.

Each function raises ValueError, with the cause and the remedy, for a value that it would have to guess at.
"""

import ast
import json
import math
import re
from contextlib import suppress
from typing import Any

from discorpus.schemas.reddit import bare_subreddit

PLACEHOLDERS = frozenset({"NA", "N/A", "#N/A", "<NA>", "None", "nan", "NaN", "null", "NULL", "\\N"})
"""What R, Python and databases write into an empty cell. In these spellings, even a text is missing."""

_MISSING = frozenset({"", "nat", *map(str.lower, PLACEHOLDERS)})
_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
_BOOLEANS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)
_KINDS = dict.fromkeys(("comment", "reply", "t1"), "t1_") | dict.fromkeys(("post", "submission", "t3"), "t3_")
NO_ACCOUNT = frozenset({"[deleted]", "[removed]", "[unknown]", "deleted", "Deleted", "DELETED", "Unknown"})
_ACCOUNT = re.compile(r"(?:(?:\S*reddit\.com)?/?u(?:ser)?/|Redditor\(name=')([^/']*).*", re.IGNORECASE)
# One group after a point, as in 1.200, may be a fraction.
_WHOLE = re.compile(
    r"([+-]?(?:\d{1,18}|[1-9]\d{0,2}(?:(?:[,'’\s]\d{3}){1,5}|(?:\.\d{3}){2,5})))(?:[.,]0{1,2})?(?: points?)?"
)
_THOUSANDS = re.compile(r"(-?\d{1,3}(?:\.\d)?) ?[kK](?: points)?")  # as Reddit's pages show a score
_PRAW_OBJECT = re.compile(r"(?:Submission\(id|Subreddit\(display_name)='(\w+)'\)")
BYTES_STARTS = ("b'", 'b"')
_EXPONENT = re.compile(r"-?\d(?:\.\d+)?[eE]\+?0?\d")
_DIGIT_GROUPING = re.compile(r"[,.'’\s]")
_NO_WORDS = re.compile(r"[\d\W]{0,12}[TEek]?[\d\W]{0,20}")


def shown(value: object) -> str:
    """For a message that may be logged: a number or a date, but no words, which could be a post's."""
    return f" {value!r}" if isinstance(value, str | int | float) and _NO_WORDS.fullmatch(str(value)) else ""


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


def to_prose(value: object) -> str:
    """A title or a body. Scripts from Python 2 encode it, which Python 3 then writes as `b'...'`."""
    text = to_text(value)
    if text.startswith(BYTES_STARTS) and text[-1] == text[1]:
        with suppress(ValueError):
            if repr(encoded := text[2:-1].encode("ascii").decode("unicode_escape").encode("latin-1")) == text:
                return encoded.decode()
    return text


def to_name(value: object) -> str:
    """An id or a label."""
    name = (value if type(value) is str else to_text(value)).strip()
    return printed[1] if name[-1:] == ")" and (printed := _PRAW_OBJECT.fullmatch(name)) else name


def to_account(value: object) -> str:
    """An account's name without `u/`, or nothing if the account is deleted."""
    if type(value) is not str:
        value = to_text(value.get("name") or "" if isinstance(value, dict) else value)
    name = value.strip()
    if ("/" in name or "(" in name) and (written := _ACCOUNT.fullmatch(name)):
        name = "" if written[1] in PLACEHOLDERS else written[1]
    return "" if name in NO_ACCOUNT else name


def to_subreddit(value: object) -> str:
    if type(value) is not str:
        value = to_text(value.get("display_name") or value.get("name") if isinstance(value, dict) else value)
    return bare_subreddit(to_name(value))


def to_kind(value: object) -> str | None:
    """The prefix that a column such as `type` gives the id. Its other values are the user's own labels."""
    return _KINDS.get(value.strip().lower()) if isinstance(value, str) else None


def to_nested(value: Any) -> dict[str, Any] | list[Any] | None:
    """A list or an object, which a table's cell holds as JSON or as Python prints it."""
    if isinstance(value, str) and value.startswith(("[{", "['", '["', "{'", '{"')):
        try:
            return json.loads(value)
        except ValueError, RecursionError:
            try:
                value = ast.literal_eval(value)
            except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
                raise ValueError("is a list that is cut short or damaged") from None
    return value if isinstance(value, dict | list) else None


def to_score(value: object) -> int | None:
    if type(value) is int and abs(value) < 2**63:
        return value
    if type(value) is str and value.isdecimal() and len(value) < 19:
        return int(value)
    if is_missing(value) or value in ("Vote", "•"):  # A page shows these while a score is hidden.
        return None
    if rounded := _THOUSANDS.fullmatch(str(value).strip()):
        return round(float(rounded[1]) * 1000)
    if whole := _WHOLE.fullmatch(str(value).strip().replace("−", "-")):
        return int(_DIGIT_GROUPING.sub("", whole[1]))
    if _EXPONENT.fullmatch(text := str(value).strip()) and float(text).is_integer():
        return int(float(text))
    raise ValueError("is not a whole number; write it in digits alone, as in 1234")


def to_flag(value: object) -> bool | None:
    if isinstance(value, bool):
        return value
    if (flag := _BOOLEANS.get(str(value).strip().lower())) is None and not is_missing(value):
        raise ValueError("is neither true nor false")
    return flag


def is_removed(marks: dict[str, Any]) -> bool:
    """Arctic Shift fetches each record twice. One that was gone only the first time has been restored."""
    if marks.get("was_deleted_later"):
        return True
    is_marked = marks.get("removal_type") or not is_missing(marks.get("removed_by_category"))
    return bool(is_marked) and not marks.get("was_initially_deleted")
