"""Which rows of a table a question is about."""

import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any

import numpy as np
import polars as pl

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.formats.characters import encodable
from discorpus.schemas.reddit import subreddit_name
from discorpus.schemas.relations import FINE_LABELS
from discorpus.schemas.release.chunks import Chunk, plan_chunks
from discorpus.schemas.release.reader import Release
from discorpus.schemas.release.tables import Connectives, Posts, Relations, Rows, connective_spelling
from discorpus.schemas.tree import NUCLEARITIES, RELATIONS

IMPLICIT = "none"
"""The connective of an implicit relation, as datasets of connective examples also have it."""

_LONGEST_WORDS = 1000
_APOSTROPHES, _QUOTES = "'’‘", '"“”'


@dataclass
class Query:
    """A row must meet each condition that is given. Of several values for one condition, any will do."""

    relation: Any = ()
    label: Any = ()
    nuclearity: Any = ()
    connective: Any = ()
    sense: Any = ()
    words: Any = ()
    nucleus: Any = ()
    satellite: Any = ()
    subreddit: Any = ()
    ids: Any = ()
    split: str | None = None
    min_confidence: float | None = None

    def __post_init__(self) -> None:
        for name in (each.name for each in fields(self) if each.default == ()):
            given = getattr(self, name)
            values = [given] if isinstance(given, str) else list(given or ())
            if not all(isinstance(each, str) and 0 < len(each.strip()) <= _LONGEST_WORDS for each in values):
                raise DiscorpusError(f"Give --{name} a text of 1 to {_LONGEST_WORDS:,} characters.")
            setattr(self, name, [each.strip() for each in values])
        self.relation = [_known("relation", name, RELATIONS) for name in self.relation]
        self.nuclearity = [_known("nuclearity", name, NUCLEARITIES) for name in self.nuclearity]
        self.label = [_known("label", name, FINE_LABELS) for name in self.label]
        self.connective = [connective_spelling(words) for words in self.connective]
        self.subreddit = [subreddit_name(name) for name in self.subreddit]
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise DiscorpusError(f"--min-confidence is from 0 to 1, not {self.min_confidence}.")

    @property
    def needs_connectives(self) -> bool:
        return bool(self.connective or self.sense)

    def check(self, release: Release, columns: Collection[str] = ()) -> None:
        """Refuse a question about what the corpus lacks, whose answer would otherwise be a false zero."""
        if self.label or "label" in columns:
            _require(release, "fine labels", lambda chunk: Relations(chunk)["label"].count())
        if self.needs_connectives or {"connective", "sense", "implicit"} & set(columns):
            _require(release, "connectives", lambda chunk: len(Connectives(chunk)))
        if self.subreddit:
            _require_each(release, "subreddit", self.subreddit, _subreddits, _is_subreddit)
        if self.sense:
            _require_each(release, "sense", self.sense, _senses, _is_sense)

    def accepts(self, column: str, value: str | None) -> bool:
        """Whether a relation, label, nuclearity, connective or sense is among those that were asked for."""
        if column == "sense":
            return value is not None and any(_is_sense(wanted, value) for wanted in self.sense)
        return value in getattr(self, column)

    def narrow(self, rows: Rows) -> Rows:
        """The cheapest tests come first, and each one sees only the rows that are left."""
        for column, wanted in ("subreddit", self.subreddit), ("id", self.ids):
            if wanted:
                values = rows.chunk.column(column)
                values = values if column == "id" else values.str.to_lowercase()
                if not (is_wanted := values.is_in(wanted).fill_null(False).to_numpy()).any():
                    return type(rows)(rows.chunk, np.arange(0))
                rows = rows.where(is_wanted[rows.posts])
        if self.min_confidence is not None:
            rows = rows.where(rows.numbers("confidence") >= np.float32(self.min_confidence))
        for column in ("sense", "connective", "relation", "label", "nuclearity"):
            if getattr(self, column) and len(rows):
                values, codes = rows.coded(column)
                missing = IMPLICIT if column == "connective" else None
                rows = rows.where(np.array([self.accepts(column, each or missing) for each in values])[codes])
        for role in ("words", "nucleus", "satellite"):
            if getattr(self, role) and len(rows):
                rows = _with_words(rows, role, getattr(self, role))
        return rows


def _with_words(rows: Rows, role: str, phrases: list[str]) -> Rows:
    anywhere, whole = _patterns(phrases)
    rows = rows.where(rows.chunk.column("text").str.contains(anywhere).to_numpy()[rows.posts])
    if not len(rows):
        return rows
    if role == "words":
        sides = ("arg1", "arg2") if isinstance(rows, Connectives) else ("left", "right")
        start = np.minimum(*(rows.numbers(f"{side}_start") for side in sides))
        end = np.maximum(*(rows.numbers(f"{side}_end") for side in sides))
        return rows.where(rows.cut(start, end).str.contains(whole).to_numpy())
    found, (nuclearities, codes) = np.zeros(len(rows), bool), rows.coded("nuclearity")
    for number, side in enumerate(("left", "right")):
        has_role = np.array([bool(each) and each[number] == role[0].upper() for each in nuclearities])
        unsettled = has_role[codes] & ~found
        found[unsettled] = rows.where(unsettled)[side].str.contains(whole).to_numpy()
    return rows.where(found)


def _patterns(phrases: list[str]) -> tuple[str, str]:
    """For the phrases anywhere, which is quick, and as whole words. No character of theirs is special.

    Case, the kind of white space, the shape of a quotation mark and the encoding of an accent do not count.
    """
    anywhere, whole = [], []
    for form in {unicodedata.normalize(how, phrase) for phrase in phrases for how in ("NFC", "NFD")}:
        literal = r"\s+".join("".join(map(_character, word)) for word in form.split())
        before = r"(?:^|\W)" if re.match(r"\w", form) else ""
        after = r"(?:\W|$)" if re.match(r"[\w\u0300-\u036f]", form[-1]) else ""
        anywhere.append(literal)
        whole.append(before + literal + after)
    return f"(?i){'|'.join(anywhere)}", f"(?i){'|'.join(whole)}"


def _character(character: str) -> str:
    for alike in _APOSTROPHES, _QUOTES:
        if character in alike:
            return f"[{alike}]"
    return f"\\x{{{ord(encodable(character)):x}}}"


def _known(noun: str, given: str, names: Collection[str]) -> str:
    """In any case. A fine label can be given by its second half, such as `concession`."""
    for name in names:
        if given.lower() in (name.lower(), name.partition("-")[2] if noun == "label" else None):
            return name
    raise DiscorpusError(f"There is no {noun} '{given}': choose from {', '.join(names)}.")


def _is_sense(wanted: str, sense: str) -> bool:
    """Any run of its levels names a sense: `Contingency`, `Cause` or `Cause.Reason`."""
    return f".{wanted.lower()}." in f".{sense.lower()}."


def _is_subreddit(wanted: str, name: str) -> bool:
    return wanted == name.lower()


def _senses(chunk: Chunk) -> pl.Series:
    return Connectives(chunk).coded("sense").values


def _subreddits(chunk: Chunk) -> pl.Series:
    return Posts(chunk)["subreddit"].unique()


def _require(release: Release, noun: str, has_some: Callable[[Chunk], object]) -> None:
    if not any(has_some(Chunk(groups)) for groups in plan_chunks(release)):
        raise DiscorpusError(
            f"Release {release.name} has no {noun}: it was built by an earlier discorpus, or with a parser "
            "that gives none. Run `discorpus build` again with the default parser to add them."
        )


def _require_each(
    release: Release,
    noun: str,
    wanted: list[str],
    values: Callable[[Chunk], pl.Series],
    matches: Callable[[str, str], bool],
) -> None:
    seen: set[str] = set()
    for groups in plan_chunks(release):
        new = set(values(Chunk(groups)).drop_nulls()) - seen
        seen |= new
        if not (wanted := [each for each in wanted if not any(matches(each, value) for value in new)]):
            return
    nearest = ", ".join(get_close_matches(wanted[0], seen, 5, 0)) or "none"
    raise DiscorpusError(f"Release {release.name} has no {noun} '{wanted[0]}'. The nearest are: {nearest}.")
