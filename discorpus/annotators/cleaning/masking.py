"""Bare URLs out; e-mail addresses, phone numbers and account names masked."""

import re

# Each pattern can start only once in a run of its own characters, which keeps the time linear.
_URL = re.compile(
    r"""(?:https?://|ftp://|(?<![\w.@-])www\.)(?:[^\s<>()\[\]"“”]|\([^\s<>()]*+\))++"""
    r"""|(?<![\w.@/-])(?:[a-z0-9-]++\.){1,4}(?:com|org|net|edu|gov|io|be|it|ly|uk)/[^\s<>()\[\]"“”]++""",
    re.IGNORECASE,
)
_GAP = "\ufdd0"  # a noncharacter that marks where a URL stood
_WRAPPED_GAP = re.compile(rf"[(\[<] ?{_GAP}[ ,{_GAP}]*+[)\]>]")
_GAP_BEFORE_PUNCTUATION = re.compile(rf"([.,;:!?]?) ?{_GAP} ?([.,;:!?]+)(?!\S)")
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]++@(?:[\w-]++\.)+[^\W\d_]{2,}")
_USER = re.compile(r"(?<![\w/])(?:/?[uU]/|/user/|/?r/u_)[A-Za-z0-9_-]{3,}|(?<=\w)/u/[A-Za-z0-9_-]{3,}")
_SEVEN_DIGITS = re.compile(r"\d(?:[ .()-]{0,2}\d){6}")
_PHONE = re.compile(
    r"""(?=[+(0-9])(?<![\w$€£+/-])(?<!\d[.,])(?:
        (?:\+?1[ .-]?)?(?:\(\d{3}\)[ .-]?|\d{3}[ .-])\d{3}[ .-]\d{4}   # North America
      | \+\d(?:[ .()-]{0,2}\d){8,14}                                  # with a country code
      | \(?0[1-9]\d{0,3}\)?[ -]\d{3,4}[ -]?\d{3,4}                    # with a trunk prefix
    )(?![\w%]|[.,-]\d)""",
    re.VERBOSE,
)
# Digits that could as well be an amount or a range, but for the words before them.
_ANNOUNCED_PHONE = re.compile(
    r"(\b(?:(?:call|text|reach|contact)(?: me| us| him| her| them)?(?: at| on)?|whatsapp|phone|tel"
    r"|mobile|cell|(?:phone|my|his|her) number)(?: is)?[:. ]{1,3})"
    r"(?:\d{3}[ .-]\d{4}|\d{10,12})(?![\w%]|[.,-]\d)",
    re.IGNORECASE,
)


def _gap(url: re.Match[str]) -> str:
    """The punctuation after a URL belongs to the sentence."""
    return _GAP + url[0][len(url[0].rstrip(".,;:!?")) :]


def _close_gap(match: re.Match[str]) -> str:
    before, after = match.groups()
    return before if before and before in ".!?" else after


def remove_urls(text: str) -> str:
    """Remove bare URLs, with the brackets that held nothing else."""
    if "/" not in text and "www." not in text:
        return text
    text, found = _URL.subn(_gap, text)
    if not found:
        return text
    return _GAP_BEFORE_PUNCTUATION.sub(_close_gap, _WRAPPED_GAP.sub(_GAP, text)).replace(_GAP, "")


def mask(text: str) -> str:
    """Put `[email]`, `[user]` and `[phone]` in place of what identifies a person."""
    if "@" in text:
        text = _EMAIL.sub("[email]", text)
    if "u/" in text or "U/" in text or "/user/" in text or "r/u_" in text:
        text = _USER.sub("[user]", text)
    if _SEVEN_DIGITS.search(text):
        text = _ANNOUNCED_PHONE.sub(r"\1[phone]", _PHONE.sub("[phone]", text))
    return text
