"""From the scores of splits to the tree that is expected to have the most right nodes.

The network gives the chance of each split of a span, so a span's own chance is the sum over the ways down
to it. Scoring every span would take cubic time. We follow only the ways that keep a fair chance, one level
of every tree at a time, and then choose exactly among the spans that were reached.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from discorpus.annotators.parser.config import NODE_LABELS, NODE_STATE

SplitScorer = Callable[[np.ndarray], np.ndarray]
"""From rows of (first, split, last), numbered over all the texts' EDUs and in text order, to rows that hold
the split's score, each label's log probability, and the node's state."""
Span = tuple[int, int]

# A longer span is split somewhere in its middle half, which keeps depth and time in proportion to length.
LONGEST_FREE_SPAN = 256
# A longer span takes its best split, and no other is followed.
LONGEST_SEARCHED_SPAN = 64
# These three were chosen on GUM's dev split. The network is too sure of its splits, hence the temperature.
LEAST_CHANCE = 0.02
TEMPERATURE = 1.5
WORTH_OF_A_BARE_SPAN = 0.2


class Decision(NamedTuple):
    first: int
    split: int
    last: int
    path: str
    split_scores: np.ndarray
    label: int
    label_scores: np.ndarray
    """Log probabilities, given this split."""
    label_chances: np.ndarray
    """Probabilities, whatever the span's split."""
    state: np.ndarray
    """Empty in the parsers of format 1."""
    split_log_probability: float
    parent_log_probability: float
    path_log_probability: float
    """Of all the splits above this one."""


class _Way(NamedTuple):
    """A split that is followed."""

    split: int
    chance: float
    log_probability: float
    row: np.ndarray
    children: list[Span]


class _Scored(NamedTuple):
    split_scores: np.ndarray
    label_chances: np.ndarray
    worth: float
    ways: list[_Way]


def candidate_splits(first: int, last: int) -> range:
    margin = (last - first) // 4 if last - first >= LONGEST_FREE_SPAN else 0
    return range(first + margin, last - margin)


def decode_trees(edu_counts: Sequence[int], scorer: SplitScorer) -> list[list[Decision]]:
    """Each text's parent nodes, in pre-order."""
    roots = [(first, past - 1) for first, past in pairwise(accumulate(edu_counts, initial=0))]
    chart = _explore([(first, last) for first, last in roots if first < last], scorer)
    best = _best_ways(chart)
    return [_tree(root, chart, best) for root in roots]


def _explore(roots: list[Span], scorer: SplitScorer) -> dict[Span, _Scored]:
    chart: dict[Span, _Scored] = {}
    level = dict.fromkeys(roots, 1.0)
    while level:
        chart |= _score_spans(level, scorer)
        below: dict[Span, float] = defaultdict(float)
        for span, reached in level.items():
            for way in chart[span].ways:
                for child in way.children:
                    if child not in chart:
                        below[child] += reached * way.chance
        level = dict(sorted(below.items()))
    return chart


def _score_spans(level: dict[Span, float], scorer: SplitScorer) -> dict[Span, _Scored]:
    """`level` has the chance of reaching each span."""
    spans, candidates = list(level), [candidate_splits(*span) for span in level]
    triples = np.array(
        [
            (first, split, last)
            for (first, last), splits in zip(spans, candidates, strict=True)
            for split in splits
        ]
    )
    rows = scorer(triples)
    edges = [0, *accumulate(map(len, candidates))]
    starts, owners = edges[:-1], np.repeat(np.arange(len(spans)), np.diff(edges))
    scores = rows[:, 0] - np.maximum.reduceat(rows[:, 0], starts)[owners]
    log_probabilities = scores - np.log(np.add.reduceat(np.exp(scores), starts))[owners]
    chances = np.exp(scores / TEMPERATURE)
    chances /= np.add.reduceat(chances, starts)[owners]
    label_chances = np.add.reduceat(np.exp(rows[:, NODE_LABELS]) * chances[:, None], starts)
    worths = (label_chances.max(axis=1) + WORTH_OF_A_BARE_SPAN).tolist()

    reached = np.array([level[first, last] * (last - first < LONGEST_SEARCHED_SPAN) for first, last in spans])
    followed = reached[owners] * chances >= LEAST_CHANCE
    tops = np.flatnonzero(scores == 0)
    followed[tops[tops.searchsorted(starts)]] = True  # Each span's best split, and the first on a tie.
    scored = {
        span: _Scored(scores[start:end], labels, worth, [])
        for span, (start, end), labels, worth in zip(
            spans, pairwise(edges), label_chances, worths, strict=True
        )
    }
    ways = (each[followed].tolist() for each in (triples, chances, log_probabilities))
    for (first, split, last), chance, log_probability, row in zip(*ways, rows[followed], strict=True):
        children = [child for child in ((first, split), (split + 1, last)) if child[0] < child[1]]
        scored[first, last].ways.append(_Way(split, chance, log_probability, row, children))
    return scored


def _best_ways(chart: dict[Span, _Scored]) -> dict[Span, _Way]:
    longest_first = sorted(chart, key=lambda span: span[0] - span[1])
    chances: dict[Span, float] = {}
    for span in longest_first:
        reached = chances.setdefault(span, 1.0)
        for way in chart[span].ways:
            for child in way.children:
                chances[child] = chances.get(child, 0.0) + reached * way.chance
    best: dict[Span, _Way] = {}
    totals: dict[Span, float] = {}
    for span in reversed(longest_first):
        ways = chart[span].ways
        below = [sum(map(totals.__getitem__, way.children)) for way in ways]
        best[span] = ways[below.index(max(below))]
        totals[span] = max(below) + chances[span] * chart[span].worth
    return best


def _tree(root: Span, chart: dict[Span, _Scored], best: dict[Span, _Way]) -> list[Decision]:
    tree, offset = [], root[0]
    pending = [(root, "", 0.0, 0.0)] if root in chart else []
    while pending:
        span, path, parent, above = pending.pop()
        scored, (split, _, own, row, children) = chart[span], best[span]
        place = span[0] - offset, split - offset, span[1] - offset, path
        labels = int(scored.label_chances.argmax()), row[NODE_LABELS], scored.label_chances
        tree.append(Decision(*place, scored.split_scores, *labels, row[NODE_STATE], own, parent, above))
        pending += [(child, path + "LR"[child[0] > split], own, above + own) for child in reversed(children)]
    return tree
