"""What TextRank needs to know about a text, whichever tagger found it."""

from typing import NamedTuple

CONTENT_TAGS = ("ADJ", "NOUN", "PROPN", "VERB")


class TaggedText(NamedTuple):
    """Parallel lists over the words of a text. Punctuation counts as words; white space does not."""

    starts: list[int]
    ends: list[int]
    tags: list[str]
    """One of `CONTENT_TAGS`, or the empty string."""
    lemmas: list[str]
    """Lower case."""
    sentences: list[int]
    """The number of each sentence's first word."""
    chunks: list[tuple[int, int]]
    """Noun chunks, as half-open ranges of word numbers."""
    entities: list[tuple[int, int]]
    """Named entities, likewise."""
