"""Whether a text is too long or empty."""

import re

from discorpus.annotators.cleaning.masking import MASK

MAX_CHARACTERS = 100_000

_LETTER = re.compile(r"[^\W\d_]")


def is_too_long(markdown: str) -> bool:
    """Whether the raw text is past the limit, which is well above Reddit's own 40,000 characters."""
    return len(markdown) > MAX_CHARACTERS


def is_empty(text: str) -> bool:
    """Whether the cleaned text has no word."""
    return not _LETTER.search(MASK.sub("", text))
