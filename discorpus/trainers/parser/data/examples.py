"""One text with the parser's training targets, from a gold tree or from a lesson."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np
from scipy.special import softmax

from discorpus.annotators.parser.analysis import Analysis
from discorpus.annotators.parser.config import EDU_START, WORD_CLASSIFIERS
from discorpus.annotators.parser.decoding import candidate_splits
from discorpus.schemas.tree import LABEL_NUMBERS, LABELS, Discourse

_STOP = re.compile(r"(?<=\w)[.!?](?=\s|$)")
_PAUSE = re.compile(r"(?<=\w)[,.!?;:](?=\s|$)")
_EMOJI = "😂😭🙂👍🔥🤔❤"


@dataclass(slots=True)
class LabelledText:
    text: str
    edu_starts: np.ndarray
    nodes: np.ndarray
    """Rows of (first, split, last)."""
    split_targets: np.ndarray
    """For each node in turn, the probability of each candidate split."""
    label_targets: np.ndarray
    own_labels: np.ndarray
    """The number of each node's label in its treebank's own, finer inventory, or -1."""
    word_tags: np.ndarray | None = None
    boundary_odds: np.ndarray | None = None
    """For each word, a teacher's probability that it starts an EDU. Without them, `edu_starts` are sure."""
    states: np.ndarray | None = None
    """A teacher's, of each piece."""


def gold_example(
    discourse: Discourse, own_labels: Sequence[str], inventory: Mapping[str, int]
) -> LabelledText:
    tree = discourse.tree
    labels = [LABEL_NUMBERS[node.relation, node.nuclearity] for node in tree]
    splits = [split == node.split for node in tree for split in candidate_splits(node.first, node.last)]
    return LabelledText(
        text=discourse.text,
        edu_starts=np.array([edu.start for edu in discourse.edus]),
        nodes=np.array([node[:3] for node in tree], np.int64).reshape(-1, 3),
        split_targets=np.array(splits, np.float32),
        label_targets=np.eye(len(LABELS), dtype=np.float32)[labels],
        own_labels=np.array([inventory[label] for label in own_labels], np.int64),
    )


def taught_example(analysis: Analysis) -> LabelledText:
    """All that a teacher made of a text."""
    nodes, scores = analysis.decisions, analysis.word_scores
    return LabelledText(
        text=analysis.encoding.text,
        edu_starts=np.array([edu.start for edu in analysis.edus]),
        nodes=np.array([node[:3] for node in nodes], np.int64).reshape(-1, 3),
        split_targets=np.concatenate([[], *(softmax(node.split_scores) for node in nodes)], dtype=np.float32),
        label_targets=softmax(
            np.array([node.label_scores for node in nodes], np.float32).reshape(-1, len(LABELS)), axis=1
        ),
        own_labels=np.full(len(nodes), -1),
        word_tags=np.stack([scores[:, part].argmax(axis=1) for part in WORD_CLASSIFIERS[1:]], axis=1),
        boundary_odds=softmax(scores[:, EDU_START], axis=1)[:, 1],
        states=analysis.states,
    )


def roughened(example: LabelledText, random: Random) -> LabelledText:
    """The text as people type it on forums. Every character keeps its offset, and so does the tree."""
    text = example.text
    if random.random() < 0.6 and len(text.lower()) == len(text):
        text = text.lower()
    if random.random() < 0.3:
        text = text.replace("\n", " ")
    if random.random() < 0.2:
        text = _STOP.sub(lambda stop: random.choice(_EMOJI) if random.random() < 0.5 else stop[0], text)
    if random.random() < 0.6:
        share = random.choice((0.5, 1.0))
        text = _PAUSE.sub(lambda pause: " " if random.random() < share else pause[0], text)
    # The rough text has other words, which the teachers would have judged differently.
    return replace(example, text=text, word_tags=None, boundary_odds=None)
