"""GRUEN's non-redundancy (Zhu and Bhat 2020)."""

import math
from collections.abc import Sequence
from itertools import combinations

from rapidfuzz.distance import Levenshtein

PENALTY, SHARED, EDITS, LEAST_WORDS = 0.1, 0.8, 0.6, 5


class Redundancy:
    def __init__(self) -> None:
        self.settings = {"penalty": PENALTY, "shared": SHARED, "edits": EDITS, "least_words": LEAST_WORDS}

    def __call__(self, texts: Sequence[Sequence[str]]) -> list[float | None]:
        return [-sum(flags(*pair) for pair in combinations(text, 2)) * PENALTY for text in texts]


def flags(first: str, second: str) -> int:
    """In how many of four ways two sentences repeat each other."""
    if first in second or second in first:
        return 4
    one, other = first.split(), second.split()
    if max(len(one), len(other)) < LEAST_WORDS:
        return 0
    fewer, more = sorted((one, other), key=len)
    shorter, longer = sorted((first, second), key=len)
    spaced, vocabulary = f" {' '.join(more)} ", set(other)
    return (
        any(shorter[run] in longer for run in _long_runs(len(shorter)))
        + any(f" {' '.join(fewer[run])} " in spaced for run in _long_runs(len(fewer)))
        + (Levenshtein.distance(first, second) < EDITS * len(longer))
        + (sum(word in vocabulary for word in one) > SHARED * len(fewer))
    )


def _long_runs(length: int) -> list[slice]:
    """A common run that is long enough holds one of these, which is far quicker than finding the longest."""
    size = math.floor(SHARED * length) + 1
    return [slice(start, start + size) for start in range(length - size + 1)]
