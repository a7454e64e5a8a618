"""Greedy top-down tree decoding, one level of every tree at a time."""

from collections.abc import Callable, Sequence
from math import exp, log
from typing import NamedTuple

import numpy as np

SplitScorer = Callable[[np.ndarray], np.ndarray]
"""From rows of (first, split, last), numbered over all the texts' EDUs and in text order, to rows that hold
the split's score and then each label's log probability."""

# A longer span is split somewhere in its middle half, which keeps depth and time in proportion to length.
LONGEST_FREE_SPAN = 256


class Decision(NamedTuple):
    first: int
    split: int
    last: int
    path: str
    split_scores: list[float]
    label_scores: np.ndarray
    split_log_probability: float
    parent_log_probability: float
    path_log_probability: float
    """Of all the splits above this one."""


def candidate_splits(first: int, last: int) -> range:
    margin = (last - first) // 4 if last - first >= LONGEST_FREE_SPAN else 0
    return range(first + margin, last - margin)


def decode_trees(edu_counts: Sequence[int], scorer: SplitScorer) -> list[list[Decision]]:
    """Each text's parent nodes, in pre-order."""
    trees: list[list[Decision]] = [[] for _ in edu_counts]
    level, offset = [], 0
    for tree, count in zip(trees, edu_counts, strict=True):
        if count > 1:
            level.append((tree, offset, 0, count - 1, "", 0.0, 0.0))
        offset += count
    while level:
        triples = [
            (offset + first, offset + split, offset + last)
            for _, offset, first, last, _, _, _ in level
            for split in candidate_splits(first, last)
        ]
        rows = scorer(np.array(triples, np.int64))
        all_scores, row, below = rows[:, 0].tolist(), 0, []
        for tree, offset, first, last, path, parent, above in level:
            splits = candidate_splits(first, last)
            scores = all_scores[row : row + len(splits)]
            top = max(scores)
            best = scores.index(top)
            own = -log(sum([exp(score - top) for score in scores]))
            split, labels = splits[best], rows[row + best, 1:].copy()
            tree.append(Decision(first, split, last, path, scores, labels, own, parent, above))
            if split > first:
                below.append((tree, offset, first, split, path + "L", own, above + own))
            if last > split + 1:
                below.append((tree, offset, split + 1, last, path + "R", own, above + own))
            row += len(splits)
        level = below
    for tree in trees:
        tree.sort(key=lambda node: node.path)
    return trees
