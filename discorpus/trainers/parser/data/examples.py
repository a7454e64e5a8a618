"""One text with the parser's training targets, from a gold tree or from a lesson."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from discorpus.annotators.parser.analysis import Analysis
from discorpus.annotators.parser.config import (
    EDU_START,
    EXPLICIT_SIGNAL,
    IMPLICIT_SIGNAL,
    SIGNAL_CLASSIFIERS,
    SIGNAL_COUNT,
    WORD_CLASSIFIERS,
)
from discorpus.annotators.parser.decoding import candidate_splits
from discorpus.annotators.parser.encoding import word_spans
from discorpus.annotators.parser.signals import GOES_ON, NONE, sense_column, signal_chances
from discorpus.schemas.tree import LABEL_NUMBERS, LABELS, Discourse
from discorpus.trainers.parser.data.gdtb import GoldRelation

NO_SIGNAL = np.isin(np.arange(SIGNAL_COUNT), [part.start + NONE for part in SIGNAL_CLASSIFIERS])
LEAST_SIGNAL = 0.01

_STOP = re.compile(r"(?<=\w)[.!?](?=\s|$)")
_PAUSE = re.compile(r"(?<=\w)[,.!?;:](?=\s|$)")
_EMOJI = "😂😭🙂👍🔥🤔❤"


class Signals(NamedTuple):
    """The words that may have a signal: where each starts in the text, and a row of probabilities for it."""

    starts: np.ndarray
    odds: np.ndarray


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
    signals: Signals | None = None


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


def gold_signals(text: str, offset: int, relations: Sequence[GoldRelation]) -> Signals:
    """For the part of a document that starts at `offset`."""
    rows: dict[int, np.ndarray] = {}

    def mark(start: int, classifier: slice, columns: list[int]) -> None:
        row = rows.setdefault(start, NO_SIGNAL.astype(np.float32))[classifier]
        row[:] = np.bincount(columns, minlength=len(row)) / len(columns)

    for relation in relations:
        start, end = relation.start - offset, relation.end - offset
        if end > 0 and 0 <= start < len(text):
            classifier = EXPLICIT_SIGNAL if relation.is_explicit else IMPLICIT_SIGNAL
            mark(start, classifier, list(map(sense_column, relation.senses)))
            for later, _ in word_spans(text[start:end])[1:]:
                mark(start + later, classifier, [GOES_ON])
    return Signals(np.array(list(rows), np.int64), np.array(list(rows.values())).reshape(-1, SIGNAL_COUNT))


def _taught_signals(analysis: Analysis) -> Signals | None:
    if not analysis.has_signals:
        return None
    odds = np.hstack(signal_chances(analysis.word_scores), dtype=np.float32)
    kept = odds[:, NO_SIGNAL].min(axis=1) < 1 - LEAST_SIGNAL
    return Signals(np.array(analysis.encoding.word_starts)[kept], odds[kept])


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
        signals=_taught_signals(analysis),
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
