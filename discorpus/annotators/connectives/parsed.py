"""Connective examples from the relations that a parser found in a post."""

import re
from collections.abc import Iterator, Sequence

from discorpus.annotators.connectives.pipes import Relation
from discorpus.annotators.connectives.reconstruction import Dropped, Sentences, make_example, reason_to_drop
from discorpus.schemas.connectives.example import Example
from discorpus.schemas.tree import Connective

VERSION = 1
_SENTENCE_END = re.compile(r"""[.?!…]["'”’)\]]*\s+|\n\s*""")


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
        id, arg1, arg2 = (
            f"{post}:{number}:1",
            (each.arg1_start, each.arg1_end),
            (each.arg2_start, each.arg2_end),
        )
        kind, written = ("Explicit", [(each.start, each.end)]) if each.is_explicit else ("Implicit", [])
        relation = Relation(number, kind, written, "", [each.sense], [arg1], [arg2], rejected=False)
        # A stored confidence has single precision, in which 0.9 is less than 0.9.
        if round(each.confidence, 6) < min_confidence:
            yield Dropped(id, "low_confidence")
        elif any(min(*arg1, *arg2) < gap < max(*arg1, *arg2) for gap in gaps):
            yield Dropped(id, "omitted_text")
        elif reason := reason_to_drop(relation, each.sense):
            yield Dropped(id, reason)
        else:
            yield make_example(id, post, relation, each.sense, sentences)
