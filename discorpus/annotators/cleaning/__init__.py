"""Reddit's Markdown to plain text, and the reasons for which a single record is dropped.

Judge a record in this order, so that each step sees only what it can handle:
`is_too_long`, `is_removed` and `is_bot` on the raw text, then `clean`, then `is_empty` and `is_foreign`.
"""

from discorpus.annotators.cleaning.bots import is_bot
from discorpus.annotators.cleaning.judgements import (
    MAX_CHARACTERS,
    is_empty,
    is_foreign,
    is_removed,
    is_too_long,
)
from discorpus.annotators.cleaning.text import clean, clean_title

# Raise it whenever a text or a judgement can come out differently: stored results are keyed by it.
CLEANING_VERSION = "3"

__all__ = [
    "CLEANING_VERSION",
    "MAX_CHARACTERS",
    "clean",
    "clean_title",
    "is_bot",
    "is_empty",
    "is_foreign",
    "is_removed",
    "is_too_long",
]
