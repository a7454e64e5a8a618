"""Whether a text is too long, removed, empty or in another language."""

import re

import pycld2

MAX_CHARACTERS = 100_000

_PLACEHOLDER = re.compile(
    r"\\?\[ ?(?:deleted|removed)(?: by (?:user|reddit|moderator)[^\]]{0,200})? ?\\?\]|\[unavailable\]",
    re.IGNORECASE,
)
# What the tools that overwrite an account's history leave in its place, in lower case.
_OVERWRITTEN = (
    "overwritten by an open source script",
    "overwritten by this open source script",
    "mass deleted and anonymized with",
    "mass edited with redact",
    "mass edited with https://redact",
    "this content has been overwritten",
    "this comment has been overwritten",
    "deleting in protest of reddit",
    "pastebin.com/64guvi2f",
)
_LETTER = re.compile(r"[^\W\d_]")
_MASK = re.compile(r"\[(?:user|email|phone)\]")
_WORD = re.compile(r"(?<![\w/])[^\W\d_]++(?!/)")
# CLD2 is sure of itself even about a row of names or one shouted word; these overrule it.
_ONLY_ENGLISH = frozenset(
    re.findall(
        r"\w+",
        "the and you your that this with have it what they are not because than would just like from she why",
    )
)
_MIN_FOREIGN_WORDS = 5
_LAST_LATIN = "\u036f"


def is_too_long(markdown: str) -> bool:
    """Whether the raw text is past the limit, which is well above Reddit's own 40,000 characters."""
    return len(markdown) > MAX_CHARACTERS


def is_removed(markdown: str) -> bool:
    """Whether the raw text is what deletion, removal or an overwriting tool left behind."""
    if _PLACEHOLDER.fullmatch(markdown.strip()):
        return True
    lowered = markdown.lower()
    return len(markdown) < 2000 and any(notice in lowered for notice in _OVERWRITTEN)


def is_empty(text: str) -> bool:
    """Whether the cleaned text has no word."""
    return not _LETTER.search(_MASK.sub("", text))


def is_foreign(text: str) -> bool:
    """Whether the cleaned text is clearly not English. Doubt, as over slang or a few words, keeps it."""
    reliable, _, languages = pycld2.detect(text, isPlainText=True)
    if sum(percent for _, code, percent, _ in languages if code in ("en", "sco")) >= 40:
        return False
    words = _WORD.findall(text.lower())
    if sum(word in _ONLY_ENGLISH for word in words) > len(words) / 10:
        return False
    if reliable and languages[0][1] != "un" and len(set(words)) >= _MIN_FOREIGN_WORDS:
        return True
    letters = _LETTER.findall(text)
    return sum(letter > _LAST_LATIN for letter in letters) > max(3, len(letters) / 2)
