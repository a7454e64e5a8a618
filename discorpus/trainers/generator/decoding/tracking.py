"""The parser's part in decoding: counting the EDUs of unfinished texts, and judging finished ones."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from discorpus.annotators.parser.parser import Parser
from discorpus.schemas.tree import Edu
from discorpus.trainers.generator.data.vocabulary import Vocabulary
from discorpus.trainers.generator.plans.distances import edit_distances
from discorpus.trainers.generator.plans.plan import Plan
from discorpus.trainers.generator.plans.sentences import closed

Segmenter = Callable[[Sequence[str]], list[list[Edu]]]

CHECK_EVERY = 12
"""Tokens between two calls of the segmenter."""
LOOKAHEAD = 4
"""A boundary is judged once this many tokens follow it."""
LOOKBEHIND = 12


class Draft(NamedTuple):
    text: str
    ended: bool
    """False if it ran into the token limit."""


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


def within_length(drafts: Sequence[Draft], plans: Sequence[Plan], segment: Segmenter) -> list[Draft]:
    """Each draft, ended where its tree's last EDU closes with a stop, but never inside its prefix."""
    cut = list(drafts)
    numbers = [number for number, plan in enumerate(plans) if plan.tree]
    if numbers:
        for number, edus in zip(numbers, segment([drafts[each].text for each in numbers]), strict=True):
            plan, (text, ended) = plans[number], drafts[number]
            if len(edus) > len(plan.tree) + 1:
                text, ended = text[: edus[len(plan.tree)].end], True
            if ended:  # The count that stopped the text can be higher than this one.
                text, prefix = closed(text), plan.prefix.strip()
                cut[number] = Draft(text if text.startswith(prefix) else prefix, True)
    return cut


def closest(drafts: Sequence[Draft], plans: Sequence[Plan], parser: Parser) -> list[tuple[Draft, float]]:
    """Of each plan's run of drafts, the first with the lowest complete edit distance, and that distance."""
    count = len(drafts) // len(plans)
    parsed = parser.parse([draft.text for draft in drafts])
    scored = [
        (draft, edit_distances(plans[number // count].tree, discourse.tree).complete)
        for number, (draft, discourse) in enumerate(zip(drafts, parsed, strict=True))
    ]
    return [min(scored[at : at + count], key=lambda pair: pair[1]) for at in range(0, len(scored), count)]
