"""How well an unfinished text follows its plan, in the parser's eyes.

The parser is not asked for its best tree, which would mostly say "wrong" of every candidate alike. It is
asked how likely it finds the planned EDU boundaries, splits and labels, and a score is a sum of their logs.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from discorpus.annotators.parser.config import EDU_START
from discorpus.annotators.parser.parser import Parser
from discorpus.schemas.tree import LABELS, NUCLEARITIES, RELATIONS, Node
from discorpus.trainers.generator.plans.plan import NULL, Plan

LEAST_CHANCE = 0.01
"""Added to every chance, so that one hopeless node does not outweigh the others."""
NUCLEARITY_WEIGHT = 0.5
KEYPHRASE_REWARD = FINE_LABEL_REWARD = 1.5
UNUSABLE = -1e6


class Attempt(NamedTuple):
    plan: Plan
    text: str
    starts: Sequence[int]
    """Where the writer means each EDU so far to start, in characters."""


def score_attempts(parser: Parser, attempts: Sequence[Attempt]) -> list[float]:
    worded = [number for number, each in enumerate(attempts) if re.search(r"\w", each.text)]
    scores = [UNUSABLE] * len(attempts)
    if worded:
        chosen = [attempts[number] for number in worded]
        parts = zip(
            _structure(parser, chosen), _fine_labels(parser, chosen), map(_phrases, chosen), strict=True
        )
        for number, each in zip(worded, parts, strict=True):
            scores[number] = sum(each)
    return scores


def nodes_so_far(tree: Sequence[Node], edus: int) -> list[Node]:
    """The tree over the first EDUs: the nodes that have a word on both sides of their split."""
    return [node._replace(last=min(node.last, edus - 1)) for node in tree if node.split + 1 < edus]


def _structure(parser: Parser, attempts: Sequence[Attempt]) -> list[float]:
    reading = parser.backend.read([each.text for each in attempts])
    scores, edu_words = [], []
    for attempt, encoding, word_scores in zip(attempts, reading.encodings, reading.word_scores, strict=True):
        firsts = [bisect_left(encoding.word_starts, start) for start in attempt.starts]
        words = np.unique([0, *(first for first in firsts if first < len(word_scores))])
        is_start = np.isin(np.arange(len(word_scores)), words).astype(int)
        chances = softmax(word_scores[:, EDU_START], axis=1)[np.arange(len(is_start)), is_start]
        # An EDU without a word of its own cannot be scored.
        scores.append(_logs(chances[1:]) if len(words) == len(firsts) else UNUSABLE)
        edu_words.append(words)

    nodes = [
        (number, node)
        for number, (attempt, words) in enumerate(zip(attempts, edu_words, strict=True))
        for node in nodes_so_far(attempt.plan.tree, len(words))
    ]
    if not nodes:
        return scores
    offsets = np.cumsum([0, *map(len, edu_words)])
    triples = [
        offsets[number] + (node.first, split, node.last)
        for number, node in nodes
        for split in range(node.first, node.last)
    ]
    rows = reading.scorer(edu_words)(np.array(triples, np.int64))
    ends = np.cumsum([node.last - node.first for _, node in nodes])
    for (number, node), splits in zip(nodes, np.split(rows, ends[:-1]), strict=True):
        scores[number] += _node_score(node, splits)
    return scores


def _node_score(node: Node, splits: np.ndarray) -> float:
    """`splits` has the parser's row for each way of splitting the node's span."""
    planned = node.split - node.first
    score = _logs(softmax(splits[:, 0])[planned])
    labels = np.exp(splits[planned, 1 : 1 + len(LABELS)]).reshape(len(RELATIONS), len(NUCLEARITIES))
    if node.relation != NULL:
        score += _logs(labels[RELATIONS.index(node.relation)].sum())
    if node.nuclearity != NULL:
        score += NUCLEARITY_WEIGHT * _logs(labels[:, NUCLEARITIES.index(node.nuclearity)].sum())
    return score


def _fine_labels(parser: Parser, attempts: Sequence[Attempt]) -> list[float]:
    """The parser gives fine labels only in its own tree, so this takes a parse of the texts that need one."""
    wanted = [
        {(node.split, node.label) for node in nodes_so_far(each.plan.tree, len(each.starts)) if node.label}
        for each in attempts
    ]
    parsed = parser.parse(
        [each.text if labels else "" for each, labels in zip(attempts, wanted, strict=True)]
    )
    return [
        FINE_LABEL_REWARD * sum((node.split, node.label) in labels for node in discourse.tree)
        for labels, discourse in zip(wanted, parsed, strict=True)
    ]


def _phrases(attempt: Attempt) -> float:
    """Half of the reward is for a phrase, and half for its being in its EDU."""
    text, found = attempt.text, 0
    edus = dict(enumerate(text[start:end] for start, end in pairwise([*attempt.starts, len(text)])))
    for phrase, edu in attempt.plan.keyphrases:
        place = text if edu is None else edus.get(edu, "")
        found += sum(phrase.strip().lower() in each.lower() for each in (text, place))
    return KEYPHRASE_REWARD * found / 2


def _logs(chances: np.ndarray) -> float:
    return float(np.log(np.minimum(chances + LEAST_CHANCE, 1)).sum())
