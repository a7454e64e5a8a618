"""The batch of each training step. It follows from the step's number alone, so a run resumes exactly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import ceil
from random import Random

import numpy as np
import pyarrow as pa

from discorpus.annotators.parser.decoding import LONGEST_FREE_SPAN, candidate_splits
from discorpus.annotators.parser.encoding import Encoding, TextEncoder
from discorpus.annotators.parser.parser import Parser
from discorpus.schemas.subtrees import maximal_spans, subtree
from discorpus.trainers.parser.data.examples import LabelledText, gold_example, roughened, taught_example
from discorpus.trainers.parser.data.lessons import lesson_example
from discorpus.trainers.parser.data.treebanks import Document
from discorpus.trainers.parser.settings import ParserSettings

POST_SIZED_EDUS = (12, 45)
LONG_DRAWS = 0.04
ROUGH_DRAWS = 0.1
IGNORED = -1


@dataclass(slots=True)
class Batch:
    encodings: list[Encoding]
    edu_words: list[np.ndarray]
    boundary_targets: np.ndarray
    """For each word, the probability that it starts an EDU."""
    tag_targets: np.ndarray
    """A row a word, with a column for each of the other word classifiers."""
    triples: np.ndarray
    """Every candidate split of every node, as (first, split, last) over the whole batch."""
    cells: np.ndarray
    """Each triple's node, and its rank among that node's candidates."""
    split_targets: np.ndarray
    chosen_triples: np.ndarray
    label_targets: np.ndarray
    own_labels: np.ndarray
    state_targets: np.ndarray | None


class Steps:
    """A `teacher` labels every text as it is drawn, in place of the treebanks and the lessons."""

    def __init__(
        self,
        documents: Sequence[Document],
        lessons: pa.Table | None,
        encoder: TextEncoder,
        settings: ParserSettings,
        teacher: Parser | None = None,
    ) -> None:
        self._documents = [document for document in documents if document.discourse.tree]
        self._sizes = list(accumulate(len(document.discourse.edus) for document in self._documents))
        self._lessons = lessons
        self._encoder = encoder
        self._settings = settings
        self._teacher = teacher
        labels = sorted({label for document in documents for label in document.labels})
        self.own_labels = {label: number for number, label in enumerate(labels)}
        ratio = settings.lesson_ratio if lessons else 0
        self._gold_words = settings.step_words / (1 + ratio)
        words = sum(len(document.discourse.text.split()) for document in documents)
        self._count = settings.max_steps or ceil(settings.epochs * words / self._gold_words)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, step: int) -> Batch:
        random = Random(f"{self._settings.seed} {step}")
        examples = _fill(self._gold_words, self._draw_gold, random)
        if self._lessons:
            examples += _fill(self._settings.step_words - self._gold_words, self._draw_lesson, random)
        examples = [roughened(each, random) if random.random() < ROUGH_DRAWS else each for each in examples]
        if self._teacher:
            taught = self._teacher.analyse([each.text for each in examples], taught_example, lambda _: None)
            examples = list(filter(None, taught))
        return _batch(examples, self._encoder)

    def _draw_gold(self, random: Random) -> LabelledText:
        (document,) = random.choices(self._documents, cum_weights=self._sizes)
        discourse = document.discourse
        limit = LONGEST_FREE_SPAN if random.random() < LONG_DRAWS else random.randint(*POST_SIZED_EDUS)
        spans = maximal_spans(discourse, lambda first, last: last - first < limit)
        first, last = random.choice([span for span in spans if span[0] < span[1]])
        nodes = zip(discourse.tree, document.labels, strict=True)
        labels = [label for node, label in nodes if first <= node.first and node.last <= last]
        return gold_example(subtree(discourse, first, last), labels, self.own_labels)

    def _draw_lesson(self, random: Random) -> LabelledText:
        return lesson_example(self._lessons, random.randrange(len(self._lessons or ())))


def _fill(words: float, draw: Callable[[Random], LabelledText], random: Random) -> list[LabelledText]:
    examples = []
    while words > 0:
        examples.append(draw(random))
        words -= len(examples[-1].text.split())
    return examples


def _batch(examples: Sequence[LabelledText], encoder: TextEncoder) -> Batch:
    encodings = [encoder.encode(example.text) for example in examples]
    edu_words, boundaries, tags, nodes, edu_count = [], [], [], [], 0
    for example, encoding in zip(examples, encodings, strict=True):
        word_count = len(encoding.word_ends)
        words = np.searchsorted(encoding.word_ends, example.edu_starts, side="right").clip(max=word_count - 1)
        odds = example.boundary_odds
        boundaries.append(np.isin(np.arange(word_count), words) if odds is None else odds)
        tags.append(np.full((word_count, 4), IGNORED) if example.word_tags is None else example.word_tags)
        edu_words.append(words)
        nodes.append(example.nodes + edu_count)
        edu_count += len(words)
    firsts, splits, lasts = np.concatenate(nodes).T
    candidates = list(map(candidate_splits, firsts.tolist(), lasts.tolist()))
    counts, lowest = np.array([(len(each), each.start) for each in candidates]).T
    offsets = counts.cumsum() - counts
    owners = np.repeat(np.arange(len(counts)), counts)
    ranks = np.arange(len(owners)) - offsets[owners]
    states = [example.states for example in examples if example.states is not None]
    return Batch(
        encodings,
        edu_words,
        np.concatenate(boundaries, dtype=np.float32),
        np.concatenate(tags, dtype=np.int64),
        triples=np.stack([firsts[owners], lowest[owners] + ranks, lasts[owners]], axis=1),
        cells=np.stack([owners, ranks]),
        split_targets=np.concatenate([example.split_targets for example in examples]),
        chosen_triples=offsets + splits - lowest,
        label_targets=np.concatenate([example.label_targets for example in examples]),
        own_labels=np.concatenate([example.own_labels for example in examples]),
        state_targets=np.concatenate(states) if states else None,
    )
