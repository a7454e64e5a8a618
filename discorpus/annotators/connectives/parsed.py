"""Connective examples from the relations that a parser found in a post."""

import re
from collections.abc import Iterator, Sequence

from discorpus.annotators.connectives.pipes import Relation, Span
from discorpus.annotators.connectives.reconstruction import Dropped, Sentences, make_example, reason_to_drop
from discorpus.schemas.connectives.example import Example
from discorpus.schemas.tree import Connective

VERSION = 1
_SENTENCE_END = re.compile(r"""[.?!…]["'”’)\]]*\s+|\n\s*""")
# The words before the connective in "and then", "but only if" and "right after".
_LEAD = re.compile(
    r"\W*(?:(?:and|but|or|so|not|only|just|even|especially|simply|partly|mostly|mainly|right)\W+)+",
    re.IGNORECASE,
)
_SECOND_PARTS = {"if": "then", "either": "or", "neither": "nor", "not only": "but", "not just": "but"}
_GAP, _OPENING = re.compile(r"[\s,]+"), re.compile(r"""[("“]+""")
_LETTER, _PLACEHOLDER = re.compile(r"[^\W\d_]"), re.compile(r"\[\w+\]")


def examples_in(
    post: str,
    text: str,
    edu_starts: Sequence[int],
    connectives: Sequence[Connective],
    gaps: Sequence[int] = (),
    min_confidence: float = 0,
) -> Iterator[Example | Dropped]:
    """One result for each connective. `gaps` are the offsets at which cleaning left something out."""
    # The parser starts no EDU after the full stop of "Dr.", so no further model is needed.
    starts = {end.end() for end in _SENTENCE_END.finditer(text)}.intersection(edu_starts)
    sentences = Sentences(text, [0, *sorted(starts)])
    for number, each in enumerate(connectives, 1):
        id = f"{post}:{number}:1"
        # A stored confidence has single precision, in which 0.9 is less than 0.9.
        if round(each.confidence, 6) < min_confidence:
            yield Dropped(id, "low_confidence")
            continue
        relation = _relation(number, each, text)
        arg1, arg2 = *relation.arg1, *relation.arg2
        if any(min(arg1[0], arg2[0]) < gap < max(arg1[1], arg2[1]) for gap in gaps):
            yield Dropped(id, "omitted_text")
        elif not all(_LETTER.search(_PLACEHOLDER.sub("", text[start:end])) for start, end in (arg1, arg2)):
            yield Dropped(id, "no_words")
        elif _has_second_part(each, text, max(arg1, arg2)):
            yield Dropped(id, "discontinuous")
        elif reason := reason_to_drop(relation, each.sense):
            yield Dropped(id, reason)
        else:
            yield make_example(id, post, relation, each.sense, sentences)


def _has_second_part(found: Connective, text: str, later: Span) -> bool:
    """The parser gives only the "if" of "if ... then", and the "then" would give that away."""
    second = _SECOND_PARTS.get(text[found.start : found.end].lower())
    is_leading = found.start < min(found.arg1_end, found.arg2_end)
    return is_leading and text[slice(*later)].lower().replace(",", " ").split()[:1] == [second]


def _relation(number: int, found: Connective, text: str) -> Relation:
    """The parser's arguments are whole EDUs, so what opens one is moved out into the context."""

    def narrowed(start: int, end: int) -> Span:
        skipped = None
        if start < found.start < found.end < end and _LEAD.fullmatch(text, start, found.start):
            skipped = _GAP.match(text, found.end, end)
        elif start == found.start == found.end:
            # An opening bracket is context before a connective, so here too, or it would give one away.
            skipped = _OPENING.match(text, start, end)
        return skipped.end() if skipped else start, end

    arg1, arg2 = narrowed(found.arg1_start, found.arg1_end), narrowed(found.arg2_start, found.arg2_end)
    kind, written = ("Explicit", [(found.start, found.end)]) if found.is_explicit else ("Implicit", [])
    return Relation(number, kind, written, "", [found.sense], [arg1], [arg2], rejected=False)
