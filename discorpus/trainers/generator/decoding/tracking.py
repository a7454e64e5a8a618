"""Counting the EDUs of unfinished texts with the segmenter."""

from collections.abc import Callable, Sequence

from discorpus.schemas.tree import Edu
from discorpus.trainers.generator.data.vocabulary import Vocabulary

Segmenter = Callable[[Sequence[str]], list[list[Edu]]]

CHECK_EVERY = 12
"""Tokens between two calls of the segmenter."""
LOOKAHEAD = 4
"""A boundary is judged once this many tokens follow it."""
LOOKBEHIND = 12


def judged_after(tokens: int) -> range:
    """The tokens that the check at this length judges. Those of successive checks follow on."""
    return range(max(tokens - LOOKAHEAD - CHECK_EVERY, 0), tokens - LOOKAHEAD)


def new_boundaries(texts: Sequence[list[int]], vocabulary: Vocabulary, segment: Segmenter) -> list[int]:
    """How many EDUs start in each text's newly judged tokens.

    The segmenter reads only those and their surroundings, so tracking takes time in proportion to length.
    """
    if not texts:
        return []
    judged = judged_after(len(texts[0]))
    start = max(judged.start - LOOKBEHIND, 0)
    before, through, whole = (
        [vocabulary.text(ids[start:end]) for ids in texts] for end in (judged.start, judged.stop, None)
    )
    return [
        sum(len(low) <= edu.start < len(high) for edu in edus[1:])
        for low, high, edus in zip(before, through, segment(whole), strict=True)
    ]
