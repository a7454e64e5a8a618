"""Reading an article: PDTB-3's pipe format, and the raw text that it points into."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from discorpus.annotators.connectives.articles import Article, refuse_pdtb2
from discorpus.schemas.connectives.example import one_line, standard_sense
from discorpus.schemas.errors import DiscorpusError

FIELDS = 34
TYPES = ("Explicit", "Implicit", "AltLex", "AltLexC", "EntRel", "NoRel", "Hypophora")
_SPAN = re.compile(r"([0-9]{1,12})\.\.([0-9]{1,12})")

Span = tuple[int, int]


class Misaligned(DiscorpusError):
    """An article's offsets were not taken from its raw file as it is now."""


class Relation(NamedTuple):
    line: int
    type: str
    connective: list[Span]
    head: str
    senses: list[str]
    """Never empty: a relation without a sense has the empty string."""
    arg1: list[Span]
    arg2: list[Span]
    rejected: bool


@dataclass(frozen=True)
class RawText:
    text: str
    encoding: str
    is_pdtb: bool
    """The PDTB has one sentence a line."""


def read_relations(article: Article) -> list[Relation]:
    relations = []
    for number, encoded in enumerate(article.annotations.read_bytes().splitlines(), 1):
        # All the fields that we use are ASCII in English corpora; comments can be in any encoding.
        line = encoded.decode("utf-8-sig", "replace")
        if line.strip():
            try:
                relations.append(_relation(number, line))
            except ValueError as error:
                refuse_pdtb2(article.annotations, line)
                raise DiscorpusError(
                    f"{_place(article, number)}: {error}. Restore the file from the corpus, or mend the line."
                ) from None
    return relations


def read_raw(article: Article, first_line: int, encoding: str | None = None) -> RawText:
    """Offsets count every character, so nothing is stripped or translated: not even a BOM or a CR."""
    place = _place(article, first_line)
    if not article.raw.is_file():
        raise DiscorpusError(f"{place} points into {article.raw}, which is missing. Restore that raw file.")
    data = article.raw.read_bytes()
    is_pdtb = data.removeprefix(codecs.BOM_UTF8).startswith(b".START") or article.name.startswith("wsj_")
    remedy = "Restore the corpus's own file, or set encoding under [connectives] in a recipe."
    # Any bytes are valid Latin-1. Naming it for the PDTB is the way past this check.
    if (not encoding if is_pdtb else encoding == "latin-1") and not data.isascii():
        with suppress(UnicodeDecodeError):
            data.decode("utf-8")
            raise DiscorpusError(
                f"{place} points into {article.raw}, whose encoding is UTF-8, not Latin-1. {remedy}"
            )
    encoding = encoding or ("latin-1" if is_pdtb else "utf-8")
    try:
        return RawText(data.decode(encoding), encoding, is_pdtb)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DiscorpusError(
            f"{place} points into {article.raw}, whose encoding is not {encoding} "
            f"(byte {error.start}, on its line {line}). {remedy}"
        ) from None


def find_slips(article: Article, relations: list[Relation], raw: RawText) -> set[int]:
    """The lines of the few relations whose offsets an annotator got wrong. A shifted text raises Misaligned.

    A shift spoils every relation after it, and so the last ones. Slips are rare, and lie among sound ones.
    """
    errors: dict[int, Misaligned] = {}
    checked = [each for each in relations if each.arg1 or each.arg2 or each.connective]
    for relation in checked:
        try:
            _check_offsets(article, relation, raw)
        except Misaligned as error:
            errors[relation.line] = error
    by_end = sorted(
        checked, key=lambda each: max(end for _, end in (*each.arg1, *each.arg2, *each.connective))
    )
    allowed = max(1, len(checked) // 10) if len(checked) > 2 else 0
    if len(errors) > allowed or sum(each.line in errors for each in by_end[-3:]) > 1:
        raise next(iter(errors.values()))
    return set(errors)


def _check_offsets(article: Article, relation: Relation, raw: RawText) -> None:
    text = raw.text
    problems = [
        f"the span {start}..{end} of {name} {problem}"
        for name, spans in (
            ("Arg1", relation.arg1),
            ("Arg2", relation.arg2),
            ("the connective", relation.connective),
        )
        for start, end in spans
        if (problem := _misfit(text, start, end))
    ]
    if relation.type == "Explicit" and len(relation.connective) == 1:
        found = one_line(text[slice(*relation.connective[0])])
        # A head is a word or two of the surface form: "after" for "two days after".
        if relation.head and not any(word in found.lower() for word in relation.head.split()):
            problems.append(f"the connective should be {relation.head!r}, but its span holds {found[:40]!r}")
    if problems:
        raise Misaligned(
            f"{_place(article, relation.line)}: {problems[0]}. The offsets do not fit {article.raw}, read as "
            f"{raw.encoding}. Changing its encoding, line ends or header shifts them: restore the corpus's "
            "own file, or drop such articles with skip_misaligned = true under [connectives] in a recipe."
        )


def _misfit(text: str, start: int, end: int) -> str | None:
    if start >= end:
        return "holds nothing"
    if end > len(text):
        return f"ends past the text's {len(text)} characters"
    for edge in (start, end):
        if 0 < edge < len(text) and text[edge - 1 : edge + 1].isalnum():
            return f"cuts a word ({text[max(edge - 12, 0) : edge]!r} | {text[edge : edge + 12]!r})"
    if text[start].isspace() and (text[end - 1].isspace() or text[end : end + 1].strip()):
        return f"starts on white space and stops short ({text[start:end][:40]!r})"
    return None


def _relation(number: int, line: str) -> Relation:
    fields = [field.strip() for field in line.split("|")]
    if len(fields) < FIELDS - 2 or any(fields[FIELDS:]) or len(fields) > FIELDS + 1:
        raise ValueError(f"PDTB-3 has {FIELDS} fields between '|' marks, and this line has {len(fields)}")
    if fields[27] == "Rejected":
        return Relation(number, fields[0], [], "", _senses(fields), [], [], rejected=True)
    if fields[0] not in TYPES:
        raise ValueError(f"the type {fields[0][:40]!r} is not one of {', '.join(TYPES)}")
    connective = _spans(fields[1]) if fields[0] != "Implicit" else []
    head = "" if fields[7] in ("_", "NONE") else one_line(fields[7]).lower()
    return Relation(
        number, fields[0], connective, head, _senses(fields), _spans(fields[14]), _spans(fields[20]), False
    )


def _senses(fields: list[str]) -> list[str]:
    return [standard_sense(sense) for sense in fields[8:10] if sense] or [""]


def _spans(field: str) -> list[Span]:
    spans = []
    for part in field.split(";") if field else ():
        found = _SPAN.fullmatch(part.strip())
        if not found:
            raise ValueError(f"{part[:40]!r} is not a span of offsets, such as 12..19")
        spans.append((int(found[1]), int(found[2])))
    return spans


def _place(article: Article, line: int) -> str:
    return f"Article {article.name}, line {line} of {article.annotations}"
