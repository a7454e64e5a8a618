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

from discorpus.annotators.parser.analysis import Analysis
from discorpus.annotators.parser.anchors import label_inputs
from discorpus.annotators.parser.config import EDU_START, NODE_LABELS, NODE_STATE
from discorpus.annotators.parser.decoding import Decision
from discorpus.annotators.parser.parser import Parser
from discorpus.schemas.relations import FINE_LABELS
from discorpus.schemas.tree import NUCLEARITIES, RELATIONS, Node
from discorpus.trainers.generator.plans.plan import NULL, Plan

LEAST_CHANCE = 0.01
"""Added to every chance, so that one hopeless node does not outweigh the others."""
NUCLEARITY_WEIGHT = FINE_LABEL_WEIGHT = 0.5
KEYPHRASE_REWARD, REPEAT_PENALTY = 1.0, 0.5
UNUSABLE = -1e6
_FINE_LABELS, _THEIR_CLASSES = np.array(list(FINE_LABELS.items())).T


class Attempt(NamedTuple):
    plan: Plan
    text: str
    starts: Sequence[int]
    """Where the writer means each EDU so far to start, in characters."""


def score_attempts(parser: Parser, attempts: Sequence[Attempt]) -> list[float]:
    worded = [number for number, each in enumerate(attempts) if re.search(r"\w", each.text)]
    scores = (
        dict(zip(worded, _scores(parser, [attempts[at] for at in worded]), strict=True)) if worded else {}
    )
    return [scores.get(number, UNUSABLE) for number in range(len(attempts))]


def phrase_reward(attempt: Attempt) -> float:
    """Half of the reward is for a phrase, and half for its being in its EDU."""
    text, found = attempt.text, 0
    edus = dict(enumerate(text[start:end] for start, end in pairwise([*attempt.starts, len(text)])))
    for phrase, edu in attempt.plan.keyphrases:
        place = text if edu is None else edus.get(edu, "")
        found += sum(phrase.strip().lower() in each.lower() for each in (text, place))
    return KEYPHRASE_REWARD * found / 2


def repeat_penalty(text: str) -> float:
    """For each pair of words that came before, and each doubled word. Keyphrases tempt a small model."""
    pairs = list(pairwise(re.findall(r"[\w'’]+", text.lower())))
    return REPEAT_PENALTY * (len(pairs) - len({pair for pair in pairs if pair[0] != pair[1]}))


def nodes_so_far(tree: Sequence[Node], edus: int) -> list[Node]:
    """The tree over the first EDUs: the nodes that have a word on both sides of their split."""
    return [node._replace(last=min(node.last, edus - 1)) for node in tree if node.split + 1 < edus]


def _scores(parser: Parser, attempts: Sequence[Attempt]) -> list[float]:
    encodings, all_states, all_scores, scorer = parser.backend.read([each.text for each in attempts])
    scores, analyses = [], []
    for attempt, encoding, states, word_scores in zip(
        attempts, encodings, all_states, all_scores, strict=True
    ):
        firsts = [bisect_left(encoding.word_starts, start) for start in attempt.starts]
        words = np.unique([0, *(first for first in firsts if first < len(word_scores))])
        is_start = np.zeros(len(word_scores), int)
        is_start[words] = 1
        chances = softmax(word_scores[:, EDU_START], axis=1)[np.arange(len(is_start)), is_start]
        # An EDU without a word of its own cannot be scored.
        scores.append(_logs(chances[1:]) if len(words) == len(firsts) else UNUSABLE)
        analyses.append(Analysis(encoding, states, word_scores, words, [], []))

    edu_words = [each.edu_words for each in analyses]
    trees = [
        nodes_so_far(each.plan.tree, len(words)) for each, words in zip(attempts, edu_words, strict=True)
    ]
    triples = [
        offset + np.array([node.first, split, node.last])
        for offset, tree in zip(np.cumsum([0, *map(len, edu_words)]), trees, strict=False)
        for node in tree
        for split in range(node.first, node.last)
    ]
    if not triples:
        return scores
    ends = np.cumsum([node.last - node.first for tree in trees for node in tree])
    rows = iter(np.split(scorer(edu_words)(np.array(triples, np.int64)), ends[:-1]))
    for number, (tree, analysis) in enumerate(zip(trees, analyses, strict=True)):
        analysis.decisions.extend(_as_planned(node, next(rows)) for node in tree)
        scores[number] += sum(map(_node_score, tree, analysis.decisions)) + _fine_score(
            parser, tree, analysis
        )
    return scores


def _as_planned(node: Node, splits: np.ndarray) -> Decision:
    """What the parser would hold if it had chosen the planned split, from its row for each split."""
    planned = node.split - node.first
    labels, own = splits[planned, NODE_LABELS], _logs(softmax(splits[:, 0])[planned])
    state = splits[planned, NODE_STATE]
    return Decision(*node[:4], splits[:, 0], int(labels.argmax()), labels, np.exp(labels), state, own, 0, 0)


def _node_score(node: Node, decision: Decision) -> float:
    score = decision.split_log_probability
    labels = decision.label_chances.reshape(len(RELATIONS), len(NUCLEARITIES))
    if node.relation != NULL:
        score += _logs(labels[RELATIONS.index(node.relation)].sum())
    if node.nuclearity != NULL:
        score += NUCLEARITY_WEIGHT * _logs(labels[:, NUCLEARITIES.index(node.nuclearity)].sum())
    return score


def _fine_score(parser: Parser, tree: Sequence[Node], analysis: Analysis) -> float:
    """For each fine label, its chance among those of its class."""
    if not (parser.label_head and any(node.label for node in tree)):
        return 0.0
    (rows,) = parser.label_head(label_inputs(analysis))
    planned = np.array([node.label or "" for node in tree])[:, None] == _FINE_LABELS
    same_class = np.array([node.relation for node in tree])[:, None] == _THEIR_CLASSES
    chances = softmax(np.where(same_class | planned, rows, UNUSABLE), axis=1)
    return FINE_LABEL_WEIGHT * _logs(chances[planned])


def _logs(chances: np.ndarray) -> float:
    return float(np.log(np.minimum(chances + LEAST_CHANCE, 1)).sum())
