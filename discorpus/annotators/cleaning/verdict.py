"""All that can be said of one record without seeing the others."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from discorpus.annotators.cleaning.bots import has_bot_like_name, is_bot, template_key
from discorpus.annotators.cleaning.edits import has_note
from discorpus.annotators.cleaning.language import is_foreign
from discorpus.annotators.cleaning.masking import MASK
from discorpus.annotators.cleaning.notices import is_removed
from discorpus.annotators.cleaning.text import clean_title, clean_with_gaps
from discorpus.schemas.cleaning import Cleaning
from discorpus.schemas.post import Omission

MAX_CHARACTERS = 100_000

_LETTER = re.compile(r"[^\W\d_]")


def is_too_long(markdown: str) -> bool:
    """Whether the raw text is past the limit, which is well above Reddit's own 40,000 characters."""
    return len(markdown) > MAX_CHARACTERS


def is_empty(text: str) -> bool:
    """Whether the cleaned text has no word."""
    return not _LETTER.search(MASK.sub("", text))


class Verdict(NamedTuple):
    text: str | None
    """None if the record has no text that may be stored."""
    reason: str | None = None
    """Why the record is dropped, if it is."""
    omitted: Sequence[Omission] = ()
    template: int | None = None
    """For an account with a bot-like name, its `template_key`."""


def judge(
    markdown: str, settings: Cleaning, *, author: str | None = None, removed: bool = False, bot: bool = False
) -> Verdict:
    """Clean a post or comment. `removed` and `bot` are what the source itself says of it."""
    if removed:
        return Verdict(None, "removed")
    if not markdown:
        return Verdict(None, "empty")
    if is_too_long(markdown):
        return Verdict(None, "too_long")
    if is_removed(markdown):
        return Verdict(None, "removed")
    text, omitted = clean_with_gaps(markdown, settings)
    template = template_key(text) if has_bot_like_name(author) else None
    if bot or is_bot(author, markdown):
        return Verdict(text, "bot", omitted, template)
    if is_empty(text):
        return Verdict(None, "empty")
    if is_too_long(text):  # Masks can be longer than what they hide.
        return Verdict(None, "too_long")
    if is_foreign(text):
        return Verdict(text, "language", omitted, template)
    unwanted = (settings.quotes == "drop" and any(gap.kind == "quote" for gap in omitted)) or (
        settings.edits == "drop" and has_note(text)
    )
    return Verdict(text, "filtered" if unwanted else None, omitted, template)


def published_title(title: str | None) -> str | None:
    """The cleaned title, or None if there is none to publish."""
    if not title or is_too_long(title) or is_removed(title):
        return None
    return clean_title(title) or None
