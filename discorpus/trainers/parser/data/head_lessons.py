"""What the heads learn from: the parser's own analysis of a gold document, and the right answers in it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from discorpus.annotators.connectives.pipes import Span
from discorpus.annotators.parser.analysis import Analysis
from discorpus.annotators.parser.anchors import AFTER, BEFORE, Anchors, label_inputs
from discorpus.annotators.parser.connectives import Inventory
from discorpus.annotators.parser.encoding import word_spans
from discorpus.annotators.parser.lexicon import Lexicon
from discorpus.schemas.formats.characters import LETTER_OR_DIGIT
from discorpus.schemas.relations import FINE_LABELS, agrees
from discorpus.schemas.tree import Discourse, Edu
from discorpus.trainers.parser.data.gdtb import GoldRelation
from discorpus.trainers.parser.data.steps import IGNORED
from discorpus.trainers.parser.data.treebanks import Document

Arrays = dict[str, np.ndarray]

# Judging every "in" or "that" would cost time, and find more false connectives than true ones.
LEAST_SHARE_OF_USES = 0.02
LEAST_SHARE_LEADING = 0.02
UNSEEN_SENSE_COUNT = 0.3


class LabelLesson(NamedTuple):
    inputs: Arrays
    labels: np.ndarray
    rivals: np.ndarray
    """For each node, the labels of its class and nuclearity."""


class ConnectiveLesson(NamedTuple):
    inputs: Arrays
    chosen: np.ndarray
    """The anchors that have a relation."""
    windows: Arrays
    answers: Arrays
    """Whether each anchor has one, then the places of their arguments, and whether each sense is right."""


def label_lesson(analysis: Analysis, gold: Discourse) -> LabelLesson:
    """From the nodes that the parser found, of those whose class leaves a choice."""

    def place(edus: list[Edu], first: int, split: int, last: int) -> tuple[int, ...]:
        return edus[first].start, edus[split + 1].start, edus[last].end

    labelled = {place(gold.edus, *node[:3]): node for node in gold.tree if node.label}
    numbers, labels, rivals = [], [], []
    for number, decision in enumerate(analysis.decisions):
        if node := labelled.get(place(analysis.edus, *decision[:3])):
            allowed = [agrees(label, node.relation, node.nuclearity) for label in FINE_LABELS]
            if sum(allowed) > 1:
                numbers.append(number)
                labels.append([label == node.label for label in FINE_LABELS].index(True))
                rivals.append(allowed)
    inputs = {name: rows[numbers] for name, rows in label_inputs(analysis).items()}
    return LabelLesson(
        inputs, np.array(labels, np.int64), np.array(rivals, bool).reshape(-1, len(FINE_LABELS))
    )


def take_inventory(documents: Sequence[Document]) -> tuple[Inventory, np.ndarray]:
    """The connectives and senses of the documents, and the log probability of each sense for each entry."""
    uses = [
        (" ".join(_words(document.discourse.text[each.start : each.end])), each)
        for document in documents
        for each in document.relations or ()
    ]
    counts = Counter(phrase for phrase, _ in uses)
    seen = sorted(filter(LETTER_OR_DIGIT.search, counts))
    lexicon = Lexicon({phrase: number for number, phrase in enumerate(seen)})
    matches = Counter(
        seen[entry] for each in documents for *_, entry in lexicon.find(_words(each.discourse.text))
    )
    phrases = ["", *(phrase for phrase in seen if counts[phrase] >= LEAST_SHARE_OF_USES * matches[phrase])]
    leads = Counter(
        phrase for phrase, each in uses if each.is_explicit and each.arg2[-1][1] <= each.arg1[0][0]
    )
    leading = [phrase for phrase in phrases[1:] if leads[phrase] >= LEAST_SHARE_LEADING * counts[phrase]]

    pairs = Counter((phrase, (sense, _own_is_arg1(each))) for phrase, each in uses for sense in each.senses)
    senses = sorted({sense for _, sense in pairs})
    table = np.array([[pairs[phrase, sense] for sense in senses] for phrase in phrases], np.float32)
    table += UNSEEN_SENSE_COUNT * (table[1:].sum(axis=0) + 1e-3) / (table[1:].sum() + 1)
    return Inventory(phrases, leading, senses), np.log(table / table.sum(axis=1, keepdims=True))


def connective_lesson(
    analysis: Analysis, gold: Sequence[GoldRelation], inventory: Inventory
) -> ConnectiveLesson:
    anchors, encoding = Anchors(analysis, inventory.lexicon()), analysis.encoding
    starts = np.array(encoding.word_starts)[anchors.first_words]
    ends = np.where(anchors.entries, np.array(encoding.word_ends)[anchors.past_words - 1], starts)
    by_place = {relation[:2]: relation for relation in gold}
    relations = [by_place.get(place) for place in zip(starts.tolist(), ends.tolist(), strict=True)]
    has_relation = np.array([each is not None for each in relations])
    edu_starts = np.array([edu.start for edu in analysis.edus])

    def places(argument: list[Span], anchor_edu: int) -> list[int]:
        start, end = _main_range(argument)
        first, last = map(int, edu_starts.searchsorted([start, end - 1], "right") - 1 - anchor_edu)
        if last < -BEFORE or first > AFTER:
            return [IGNORED, IGNORED]
        return [max(first, -BEFORE) + BEFORE, min(last, AFTER) + BEFORE]

    pointers, senses = [], []
    for edu, relation in zip(anchors.edus, relations, strict=True):
        if relation:
            swapped = _own_is_arg1(relation)
            own, other = (relation.arg1, relation.arg2) if swapped else (relation.arg2, relation.arg1)
            pointers.append(places(own, edu) + places(other, edu))
            senses.append([name in relation.senses and order == swapped for name, order in inventory.senses])
    chosen = np.flatnonzero(has_relation)
    answers = {
        "has_relation": has_relation,
        "places": np.array(pointers, np.int64).reshape(-1, 4),
        "senses": np.array(senses, bool).reshape(-1, len(inventory.senses)),
    }
    return ConnectiveLesson(anchors.inputs(), chosen, anchors.windows(chosen), answers)


def _own_is_arg1(relation: GoldRelation) -> bool:
    """An implicit relation's anchor is at its later argument, which is Arg1 in "To win, you must play"."""
    return not relation.is_explicit and relation.arg1[0] > relation.arg2[0]


def _main_range(argument: list[Span]) -> Span:
    """One range for an argument in parts: all of it, or its longest part if the gaps are longer than that."""
    whole, longest = (argument[0][0], argument[-1][1]), max(argument, key=lambda span: span[1] - span[0])
    length = sum(end - start for start, end in argument)
    overlaps = {
        span: min(span[1] - span[0], length) / (span[1] - span[0] + length) for span in (whole, longest)
    }
    return max(overlaps, key=overlaps.__getitem__)


def _words(text: str) -> list[str]:
    return [text[start:end].lower() for start, end in word_spans(text)]
