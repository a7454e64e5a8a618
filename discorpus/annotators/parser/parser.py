"""Texts to EDUs, trees and tags, on any backend."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from discorpus.annotators.parser.confidence import confidences, node_evidence
from discorpus.annotators.parser.config import EDU_START
from discorpus.annotators.parser.decoding import Decision, SplitScorer, decode_trees
from discorpus.annotators.parser.encoding import Encoding
from discorpus.annotators.parser.tagging import Lemmas, tagged_text, unit_starts
from discorpus.annotators.tags import TaggedText
from discorpus.schemas.formats.characters import LETTER_OR_DIGIT
from discorpus.schemas.tree import LABELS, Discourse, Edu, Node

Result = TypeVar("Result")

# Bounds the memory of a degenerate text. The longest prose that we accept has about 5,000 EDUs.
MAX_EDUS = 8000


class Reading(NamedTuple):
    """A batch of texts after the encoder."""

    encodings: list[Encoding]
    word_scores: list[np.ndarray]
    scorer: Callable[[list[np.ndarray]], SplitScorer]
    """Takes the first word of each text's EDUs."""


class Backend(Protocol):
    batch_characters: int
    """How much text to read at once; at 0, texts go singly."""

    def read(self, texts: Sequence[str]) -> Reading: ...


class Analysis(NamedTuple):
    """A text's parse, with the scores behind it."""

    encoding: Encoding
    word_scores: np.ndarray
    edu_words: np.ndarray
    decisions: list[Decision]

    def edus(self) -> list[Edu]:
        starts, ends, firsts = self.encoding.word_starts, self.encoding.word_ends, self.edu_words.tolist()
        return [Edu(starts[first], ends[past - 1]) for first, past in pairwise([*firsts, len(ends)])]

    def labels_and_evidence(self) -> tuple[list[int], np.ndarray]:
        label_scores = np.array([node.label_scores for node in self.decisions])
        no, yes = self.word_scores[self.edu_words[1:], EDU_START].T
        boundaries = [0.0, *(yes - np.logaddexp(no, yes)).tolist(), 0.0]
        evidence = node_evidence(self.decisions, label_scores.max(axis=1).tolist(), boundaries)
        return label_scores.argmax(axis=1).tolist(), evidence


class Parser:
    def __init__(self, backend: Backend, calibration: Sequence[float] = (), lemmas: Lemmas | None = None):
        self.backend = backend
        self.calibration = calibration
        self._lemmas = lemmas or {}

    def parse(self, texts: Sequence[str]) -> list[Discourse]:
        return self.analyse(texts, self.discourse, _blank_discourse)

    def tag(self, texts: Sequence[str]) -> list[TaggedText]:
        return self.analyse(texts, self._tags, _blank_tags, trees=False)

    def parse_and_tag(self, texts: Sequence[str]) -> list[tuple[Discourse, TaggedText]]:
        return self.analyse(
            texts,
            lambda analysis: (self.discourse(analysis), self._tags(analysis)),
            lambda text: (_blank_discourse(text), _blank_tags(text)),
        )

    def segment(self, texts: Sequence[str]) -> list[list[Edu]]:
        return self.analyse(texts, Analysis.edus, lambda _: [], trees=False)

    def analyse(
        self,
        texts: Sequence[str],
        result: Callable[[Analysis], Result],
        blank: Callable[[str], Result],
        trees: bool = True,
    ) -> list[Result]:
        """`result` of each text's analysis, or `blank` of a text without words, in the order given."""
        results: dict[int, Result] = {}
        for batch in _batches(texts, self.backend.batch_characters):
            encodings, word_scores, scorer = self.backend.read([texts[number] for number in batch])
            edu_words = list(map(_edu_starts, encodings, word_scores))
            decisions: list[list[Decision]] = [[] for _ in batch]
            if trees and any(len(words) > 1 for words in edu_words):
                decisions = decode_trees([len(words) for words in edu_words], scorer(edu_words))
            for number, *parts in zip(batch, encodings, word_scores, edu_words, decisions, strict=True):
                results[number] = result(Analysis._make(parts))
        return [results[number] if number in results else blank(text) for number, text in enumerate(texts)]

    def discourse(self, analysis: Analysis) -> Discourse:
        tree = []
        if analysis.decisions:
            labels, evidence = analysis.labels_and_evidence()
            sureness = confidences(evidence, self.calibration).round(3).tolist()
            tree = [
                Node(node.first, node.split, node.last, node.path, *LABELS[label], confidence)
                for node, label, confidence in zip(analysis.decisions, labels, sureness, strict=True)
            ]
        return Discourse(analysis.encoding.text, analysis.edus(), tree)

    def _tags(self, analysis: Analysis) -> TaggedText:
        return tagged_text(analysis.encoding, analysis.word_scores, self._lemmas)


def _edu_starts(encoding: Encoding, word_scores: np.ndarray) -> np.ndarray:
    scores = word_scores[:, EDU_START]
    starts = _with_words(encoding, unit_starts(encoding, scores).tolist())
    if len(starts) > MAX_EDUS:
        doubt = scores[starts[1:], 0] - scores[starts[1:], 1]
        starts = np.sort([0, *starts[1:][doubt.argsort(kind="stable")[: MAX_EDUS - 1]]])
    return starts


def _with_words(encoding: Encoding, firsts: list[int]) -> np.ndarray:
    """Join each EDU of mere punctuation to the one before it, or to the next if it opens that one."""
    text, starts, ends = encoding.text, encoding.word_starts, encoding.word_ends
    paragraphs = set(encoding.paragraph_words)
    kept, opening = [], None
    for first, past in pairwise([*firsts, len(starts)]):
        if LETTER_OR_DIGIT.search(text, starts[first], ends[past - 1]):
            kept.append(first if opening is None else opening)
            opening = None
        elif past in paragraphs or past == len(starts):
            opening = None
        elif opening is None and (
            first in paragraphs or (ends[first - 1] < starts[first] and ends[past - 1] == starts[past])
        ):
            opening = first
    return np.array([0, *kept[1:]])


def _batches(texts: Sequence[str], characters: int) -> Iterator[list[int]]:
    """The numbers of the texts that have words, in batches of similar length."""
    numbers = [number for number, text in enumerate(texts) if text.strip()]
    batch: list[int] = []
    for number in sorted(numbers, key=lambda number: len(texts[number])):
        if batch and (len(batch) + 1) * len(texts[number]) > characters:
            yield batch
            batch = []
        batch.append(number)
    if batch:
        yield batch


def _blank_discourse(text: str) -> Discourse:
    return Discourse(text, [], [])


def _blank_tags(_: str) -> TaggedText:
    return TaggedText([], [], [], [], [], [], [])
