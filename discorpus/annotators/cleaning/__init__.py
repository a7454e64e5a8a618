"""Reddit's Markdown to plain text, and the reasons for which a single record is dropped."""

from discorpus.annotators.cleaning.bots import is_bot
from discorpus.annotators.cleaning.language import is_foreign
from discorpus.annotators.cleaning.notices import is_removed
from discorpus.annotators.cleaning.text import clean, clean_title, clean_with_gaps
from discorpus.annotators.cleaning.verdict import (
    MAX_CHARACTERS,
    Verdict,
    is_empty,
    is_too_long,
    judge,
    published_title,
)

# Raise it whenever a text or a judgement can come out differently: stored results are keyed by it.
CLEANING_VERSION = "7"

__all__ = [
    "CLEANING_VERSION",
    "MAX_CHARACTERS",
    "Verdict",
    "clean",
    "clean_title",
    "clean_with_gaps",
    "is_bot",
    "is_empty",
    "is_foreign",
    "is_removed",
    "is_too_long",
    "judge",
    "published_title",
]
