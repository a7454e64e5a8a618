"""Texts to EDUs, trees and tags, on any backend."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from discorpus.annotators.given_edus import MAX_EDUS
from discorpus.annotators.parser.analysis import Analysis
from discorpus.annotators.parser.anchors import label_inputs
from discorpus.annotators.parser.confidence import confidences, node_evidence
from discorpus.annotators.parser.config import EDU_START
from discorpus.annotators.parser.connectives import ConnectiveFinder, Graph
from discorpus.annotators.parser.decoding import SplitScorer, decode_trees
from discorpus.annotators.parser.encoding import Encoding
from discorpus.annotators.parser.tagging import Lemmas, tagged_text, unit_starts
from discorpus.annotators.tags import TaggedText
from discorpus.schemas.formats.characters import LETTER_OR_DIGIT
from discorpus.schemas.relations import FINE_LABELS, agrees
from discorpus.schemas.tree import LABELS, Discourse, Edu, Node

GivenEdus = Sequence[Sequence[Edu] | None] | None
"""For each text, the EDUs to build its tree on, or None to have them found."""

_FINE_NUMBERS = {label: number for number, label in enumerate(FINE_LABELS)}
_AGREEING = [[label for label in FINE_LABELS if agrees(label, *pair)] for pair in LABELS]


class Reading(NamedTuple):
    """A batch of texts after the encoder."""

    encodings: list[Encoding]
    states: list[np.ndarray]
    """Of each text's pieces."""
    word_scores: list[np.ndarray]
    scorer: Callable[[list[np.ndarray]], SplitScorer]
    """Takes the first word of each text's EDUs."""


class Backend(Protocol):
    batch_characters: int
    """How much text to read at once; at 0, texts go singly."""

    def read(self, texts: Sequence[str]) -> Reading: ...


@dataclass
class Parser:
    backend: Backend
    calibration: Sequence[float] = ()
    lemmas: Lemmas | None = None
    label_head: Graph | None = None
    connective_finder: ConnectiveFinder | None = None

    def parse(self, texts: Sequence[str], edus: GivenEdus = None) -> list[Discourse]:
        return self._in_batches(texts, self._discourses, _blank_discourse, edus=edus)

    def tag(self, texts: Sequence[str]) -> list[TaggedText]:
        return self.analyse(texts, self._tags, _blank_tags, trees=False)

    def parse_and_tag(
        self, texts: Sequence[str], edus: GivenEdus = None
    ) -> list[tuple[Discourse, TaggedText]]:
        return self._in_batches(
            texts,
            lambda analyses: zip(self._discourses(analyses), map(self._tags, analyses), strict=True),
            lambda text: (_blank_discourse(text), _blank_tags(text)),
            edus=edus,
        )

    def segment(self, texts: Sequence[str]) -> list[list[Edu]]:
        return self.analyse(texts, lambda analysis: analysis.edus, lambda _: [], trees=False)

    def analyse[Result](
        self,
        texts: Sequence[str],
        result: Callable[[Analysis], Result],
        blank: Callable[[str], Result],
        trees: bool = True,
        edus: GivenEdus = None,
    ) -> list[Result]:
        """`result` of each text's analysis, or `blank` of a text without words, in the order given."""
        return self._in_batches(texts, lambda analyses: map(result, analyses), blank, trees, edus)

    def _in_batches[Result](
        self,
        texts: Sequence[str],
        finish: Callable[[list[Analysis]], Iterable[Result]],
        blank: Callable[[str], Result],
        trees: bool = True,
        edus: GivenEdus = None,
    ) -> list[Result]:
        results: dict[int, Result] = {}
        for batch in _batches(texts, self.backend.batch_characters):
            encodings, states, scores, scorer = self.backend.read([texts[number] for number in batch])
            given = [edus[number] if edus else None for number in batch]
            analyses = list(map(_segmented, encodings, states, scores, given))
            if trees and any(len(each.edus) > 1 for each in analyses):
                counts = [len(each.edus) for each in analyses]
                decoded = decode_trees(counts, scorer([each.edu_words for each in analyses]))
                analyses = [
                    each._replace(decisions=nodes) for each, nodes in zip(analyses, decoded, strict=True)
                ]
            results.update(zip(batch, finish(analyses), strict=True))
        return [results[number] if number in results else blank(text) for number, text in enumerate(texts)]

    def _discourses(self, analyses: Sequence[Analysis]) -> list[Discourse]:
        found = self.connective_finder(analyses) if self.connective_finder else [[] for _ in analyses]
        return [
            Discourse(each.encoding.text, each.edus, self.tree(each), connectives=connectives)
            for each, connectives in zip(analyses, found, strict=True)
        ]

    def tree(self, analysis: Analysis) -> list[Node]:
        if not analysis.decisions:
            return []
        sureness = confidences(node_evidence(analysis), self.calibration).round(3).tolist()
        return [
            Node(*node[:4], *LABELS[node.label], confidence, label)
            for node, confidence, label in zip(
                analysis.decisions, sureness, self._labels(analysis), strict=True
            )
        ]

    def _labels(self, analysis: Analysis) -> list[str | None]:
        """Each node's best fine label, of those that agree with its class and nuclearity."""
        if not self.label_head:
            return [None] * len(analysis.decisions)
        (scores,) = self.label_head(label_inputs(analysis))
        return [
            max(_AGREEING[node.label], key=lambda label: row[_FINE_NUMBERS[label]], default=None)
            for node, row in zip(analysis.decisions, scores.tolist(), strict=True)
        ]

    def _tags(self, analysis: Analysis) -> TaggedText:
        return tagged_text(analysis.encoding, analysis.word_scores, self.lemmas or {})


def _segmented(
    encoding: Encoding, states: np.ndarray, word_scores: np.ndarray, edus: Sequence[Edu] | None
) -> Analysis:
    starts, ends = encoding.word_starts, encoding.word_ends
    if edus is None:
        words = _edu_starts(encoding, word_scores)
        edus = [Edu(starts[first], ends[past - 1]) for first, past in pairwise([*words.tolist(), len(ends)])]
    else:
        words = np.searchsorted(ends, [edu.start for edu in edus], side="right")
        word_scores = word_scores.copy()
        word_scores[words, EDU_START] = -np.inf, 0  # Given boundaries leave no doubt.
    return Analysis(encoding, states, word_scores, words, list(edus), [])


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
