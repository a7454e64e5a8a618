"""Checking a user's own segmentation against its text."""

from collections.abc import Mapping, Sequence
from numbers import Real
from os.path import commonprefix
from typing import Any

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.subtrees import edus_over
from discorpus.schemas.tree import Edu

Segments = Sequence[str | Sequence[int] | Mapping[str, int]]
"""Each EDU's words, or its `start` and `end` in the text."""

# Bounds the memory of a degenerate text. The longest prose that we accept has about 5,000 EDUs.
MAX_EDUS = 8000


def joined(segments: Segments, place: str) -> str:
    """The text of EDUs that come without one. A space is put between any that touch."""
    parts = [each for each in _as_list(segments, place) if isinstance(each, str)]
    if len(parts) < len(segments):
        raise DiscorpusError(f"{place} has no text, so each of its EDUs must be a string.")
    pairs = zip(parts, [*parts[1:], " "], strict=False)
    return "".join(
        part if part[-1:].isspace() or after[:1].isspace() else f"{part} " for part, after in pairs
    )


def place_edus(text: str, segments: Segments, place: str) -> list[Edu]:
    """The segments must spell the text in order, but their white space may differ, as that of tokens does."""
    if len(_as_list(segments, place)) > MAX_EDUS:
        raise DiscorpusError(f"{place} has more than {MAX_EDUS:,} EDUs. Split it into shorter texts.")
    parts = [_words(text, each, f"{place}: EDU {number}") for number, each in enumerate(segments, 1)]
    given, written = "".join("".join(parts).split()), "".join(text.split())
    if given != written:
        same = len(commonprefix([given, written]))  # noqa: RUF071
        raise DiscorpusError(
            f"{place} goes on with {written[same : same + 20]!r} where its EDUs have "
            f"{given[same : same + 20]!r}. The EDUs must hold all of the text, in order."
        )
    return edus_over(text, parts)


def _as_list(segments: object, place: str) -> Sequence:
    if isinstance(segments, str) or not isinstance(segments, Sequence):
        raise DiscorpusError(f"{place} has {segments!r:.40} for its EDUs. Give a list.")
    return segments


def _words(text: str, segment: Any, place: str) -> str:
    match segment:
        case str(words):
            pass
        case [start, end] | {"start": start, "end": end} if _is_whole(start) and _is_whole(end):
            first, past = int(start), int(end)
            if not 0 <= first <= past <= len(text):
                raise DiscorpusError(
                    f"{place} runs from {first} to {past}, in a text of {len(text):,} characters. "
                    "Count characters from 0, not bytes, and give the start first."
                )
            words = text[first:past]
        case _:
            raise DiscorpusError(
                f"{place} is {segment!r:.40}. Give its words, or its start and end in the text."
            )
    if not words.strip():
        raise DiscorpusError(f"{place} is blank. Leave it out.")
    return words


def _is_whole(number: object) -> bool:
    """pandas and R write 9.0, and NumPy has integers of its own."""
    return isinstance(number, Real) and number % 1 == 0
