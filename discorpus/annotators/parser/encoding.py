"""Text to words, word pieces and encoder windows.

Words are found by one pattern that follows spaCy's English tokeniser closely, so they are the same for every
encoder. Each piece also has a *mark*: its word's letter case and the gap before it, which an uncased
encoder could not otherwise see.
"""

import re
from bisect import bisect_left
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from discorpus.annotators.parser.config import ParserConfig


class Gap(IntEnum):
    """What separates a piece from the one before it, weakest first."""

    SAME_WORD = 0
    NONE = 1
    SPACE = 2
    FULL_STOP = 3
    LINE = 4
    PARAGRAPH = 5


CASES = 5
MARKS = len(Gap) * CASES

_RUN = re.compile(r"(\s*)(\S+)")
_WORD = re.compile(
    r"""(?: \d+(?:[.,:/]\d+)+\w*
          | (?:[^\W\d]\.){2,}
          | (?:mrs?|ms|dr|vs)\.
          | \w+?(?=n['’]t\b)
          | n['’]t\b
          | (?<=\w)['’](?:s|m|d|re|ve|ll)\b
          | \w[\w\u0300-\u036f]*
          | \.{2,} | -{2,}
          | \S
        ) (?:[\u0300-\u036f\ufe0f\U0001f3fb-\U0001f3ff] | \u200d\S)*""",
    re.VERBOSE | re.IGNORECASE,
)
_LONGEST_REMEMBERED_RUN = 40


@dataclass(slots=True)
class Encoding:
    text: str
    word_starts: list[int]
    word_ends: list[int]
    paragraph_words: list[int]
    """The first word of each paragraph."""
    word_pieces: np.ndarray
    """The piece that stands for each word."""
    ids: np.ndarray
    marks: np.ndarray
    windows: list[tuple[int, int]]
    """Half-open ranges of pieces, which the encoder reads one at a time."""


class _Run(NamedTuple):
    """A stretch without white space."""

    words: tuple[tuple[int, int, int], ...]
    ids: tuple[int, ...]
    marks: tuple[int, ...]
    ends_sentence: bool


def word_spans(text: str) -> list[tuple[int, int]]:
    return [word.span() for word in _WORD.finditer(text)]


def _case(word: str) -> int:
    if word.islower():
        return 0
    if word.istitle():
        return 1
    if word.isupper():
        return 2
    return 3 if word[0].isalnum() else 4


class TextEncoder:
    def __init__(self, tokenizer: Tokenizer, config: ParserConfig) -> None:
        self._tokenizer = tokenizer
        self._config = config
        # Most runs have been seen before, and looking them up is far cheaper than tokenising.
        self._remembered_run = lru_cache(maxsize=2**15)(self._split_run)

    def encode(self, text: str) -> Encoding:
        starts: list[int] = []
        ends: list[int] = []
        paragraphs: list[int] = []
        word_pieces: list[int] = []
        ids: list[int] = []
        marks: list[int] = []
        after_space, after_stop, after_line, after_paragraph = (gap * CASES for gap in list(Gap)[Gap.SPACE :])
        position, ends_sentence = 0, False
        for space, characters in _RUN.findall(text.rstrip()):
            split = self._remembered_run if len(characters) <= _LONGEST_REMEMBERED_RUN else self._split_run
            gap = after_stop if ends_sentence else after_space
            line_breaks = 0 if space == " " else len(f"{space}.".splitlines()) - 1
            if line_breaks > 1 or not ids:
                gap = after_paragraph
                paragraphs.append(len(starts))
            elif line_breaks:
                gap = after_line
            words, run_ids, run_marks, ends_sentence = split(characters)
            position += len(space)
            first_piece = len(ids)
            for start, end, piece in words:
                starts.append(position + start)
                ends.append(position + end)
                word_pieces.append(first_piece + piece)
            ids += run_ids
            marks += run_marks
            marks[first_piece] += gap
            position += len(characters)
        mark_array = np.array(marks, np.int64)
        windows = _windows(mark_array, self._config.window)
        pieces = np.array(word_pieces, np.int64)
        return Encoding(text, starts, ends, paragraphs, pieces, np.array(ids, np.int64), mark_array, windows)

    def _split_run(self, run: str) -> _Run:
        # Byte-level vocabularies expect the space before a word; lone surrogates become "?".
        tokens = self._tokenizer.encode(" " + run.encode(errors="replace").decode(), add_special_tokens=False)
        ids = tokens.ids or [self._config.unknown_id]
        piece_starts = [max(start - 1, 0) for start, _ in tokens.offsets] or [0]
        marks = [0] * len(ids)
        words = []
        for start, end in word_spans(run):
            first, past = bisect_left(piece_starts, start), bisect_left(piece_starts, end)
            if first < past:
                marks[first:past] = [_case(run[start:end])] * (past - first)
                marks[first] += Gap.NONE * CASES if first else 0
            else:
                first = max(first - 1, 0)  # The word lies inside another word's piece.
            words.append((start, end, first))
        ends_sentence = run.rstrip("\"'”’)]").endswith((".", "!", "?", "…"))
        return _Run(tuple(words), tuple(ids), tuple(marks), ends_sentence)


def _windows(marks: np.ndarray, limit: int) -> list[tuple[int, int]]:
    """Cut into nearly equal windows of at most `limit` pieces, each time at the strongest gap in reach."""
    windows, start = [], 0
    while (left := len(marks) - start) > limit:
        even = left // -(-left // limit)
        cuts = np.arange(start + even - limit // 4, start + min(even + limit // 4, limit) + 1)
        cut = int(cuts[np.argmax(marks[cuts] // CASES * limit - abs(cuts - start - even))])
        windows.append((start, cut))
        start = cut
    return [*windows, (start, len(marks))]
