"""PDTB-style relations from a parsed text: which anchors have one, and its arguments and sense."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from discorpus.annotators.parser.analysis import Analysis
from discorpus.annotators.parser.anchors import BEFORE, IMPLICIT, OFFSETS, Anchors
from discorpus.annotators.parser.arguments import IMPOSSIBLE, choose_arguments
from discorpus.annotators.parser.confidence import confidences
from discorpus.annotators.parser.config import CONNECTIVES_FILE
from discorpus.annotators.parser.lexicon import DENIERS, STAND_INS, SUBORDINATORS, Lexicon
from discorpus.schemas.atomic import write_text
from discorpus.schemas.connectives.example import at_depth
from discorpus.schemas.formats.characters import LETTER_OR_DIGIT
from discorpus.schemas.tree import Connective

Graph = Callable[[dict[str, np.ndarray]], list[np.ndarray]]

LEAST_CHANCE = {"explicit": 0.5, "implicit": 0.3}
LEAST_DOUBT = 0.01
# Each takes about 100 kB while its arguments are found, and a text can have thousands.
ANCHORS_AT_ONCE = 256


@dataclass
class Inventory:
    """What a parser knows of connectives, beside its graphs."""

    phrases: list[str]
    """The lexicon's entries, of which the first is the empty one of implicit relations."""
    leading: list[str]
    """The phrases that can come before both arguments, as "if" can and "but" cannot."""
    senses: list[tuple[str, bool]]
    """Each with whether the anchor's own argument is Arg1."""
    calibration: list[float] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / CONNECTIVES_FILE).read_bytes()))

    def write(self, folder: Path) -> None:
        write_text(folder / CONNECTIVES_FILE, json.dumps(asdict(self)) + "\n")

    def lexicon(self) -> Lexicon:
        entries = {phrase: entry for entry, phrase in enumerate(self.phrases) if phrase}
        stand_ins = {phrase: entries[known] for phrase, known in STAND_INS.items() if known in entries}
        return Lexicon(stand_ins | entries)


class Found(NamedTuple):
    connective: Connective
    evidence: tuple[float, ...]
    """For its confidence."""


class _Linked(NamedTuple):
    """A row for each anchor that has a relation."""

    anchors: np.ndarray
    entries: np.ndarray
    scores: np.ndarray
    window: np.ndarray
    sentences: np.ndarray
    """Of each EDU in the window."""
    edus: np.ndarray
    pointers: np.ndarray
    sense_chances: np.ndarray


class ConnectiveFinder:
    def __init__(self, inventory: Inventory, judge: Graph, link: Graph) -> None:
        self.inventory, self._judge, self._link = inventory, judge, link
        self._lexicon = inventory.lexicon()
        self._can_lead = np.isin(inventory.phrases, [*inventory.leading, *SUBORDINATORS])
        arg1_denies = np.array([sense.endswith("Arg1-as-denier") for sense, _ in inventory.senses])
        self._fitting_senses = ~np.outer(np.isin(inventory.phrases, list(DENIERS)), arg1_denies)
        second_levels = np.array([at_depth(sense, 2) for sense, _ in inventory.senses])
        self._same_second_level = second_levels[:, None] == second_levels

    def __call__(self, analyses: Sequence[Analysis]) -> list[list[Connective]]:
        found = self.find(analyses)
        if not (evidence := [each.evidence for text in found for each in text]):
            return [[] for _ in analyses]
        sureness = iter(confidences(np.array(evidence), self.inventory.calibration).round(3).tolist())
        return [[each.connective._replace(confidence=next(sureness)) for each in text] for text in found]

    def find(self, analyses: Sequence[Analysis]) -> list[list[Found]]:
        """The texts go through each stage together, since most of a short text's time would be in calls."""
        anchors = {n: Anchors(each, self._lexicon) for n, each in enumerate(analyses) if each.decisions}
        judged = [self._judge(inputs) for inputs in [each.inputs() for each in anchors.values()]]
        linked = {
            n: self._linked(analyses[n], each, chosen, *answers)
            for (n, each), answers in zip(anchors.items(), judged, strict=True)
            if len(chosen := _chosen(each, answers[2]))
        }
        found: list[list[Found]] = [[] for _ in analyses]
        if linked:
            rows = self._decided(_Linked(*map(np.concatenate, zip(*linked.values(), strict=True))))
            for n, each in linked.items():
                found[n] = sorted(self._placed(analyses[n], anchors[n], islice(rows, len(each.anchors))))
        return found

    def _linked(
        self,
        analysis: Analysis,
        anchors: Anchors,
        chosen: np.ndarray,
        edu_states: np.ndarray,
        anchor_states: np.ndarray,
        scores: np.ndarray,
    ) -> _Linked:
        entries, windows = anchors.entries[chosen], anchors.windows(chosen)
        by_anchor = {"anchor_states": anchor_states[chosen], "entries": entries, **windows}
        parts = []
        for start in range(0, len(chosen), ANCHORS_AT_ONCE):
            part = {name: rows[start : start + ANCHORS_AT_ONCE] for name, rows in by_anchor.items()}
            parts.append(self._link({"edu_states": edu_states, **part}))
        pointers, senses = map(np.concatenate, zip(*parts, strict=True))
        window = windows["window"]
        around = window, anchors.sentences[window], np.array(analysis.edus)[window]
        return _Linked(chosen, entries, scores[chosen], *around, pointers, senses)

    def _decided(self, linked: _Linked) -> Iterator[tuple]:
        """For each anchor: its number, its sense, the EDUs at its arguments' ends, and the evidence."""
        entries, sense_chances = linked.entries, linked.sense_chances
        in_sentence = linked.sentences == linked.sentences[:, BEFORE, None]
        may_start = (in_sentence & self._can_lead[entries, None]) | (OFFSETS < 0)
        places, argument_scores = choose_arguments(linked.pointers, may_start, linked.edus)
        # The likeliest second level, and then its likeliest third.
        summed = (sense_chances[:, None] * self._same_second_level).sum(axis=2)
        fitting = sense_chances * self._fitting_senses[entries]
        senses = np.where(summed == summed.max(axis=1, keepdims=True), fitting, -1).argmax(axis=1)
        own_scores = np.column_stack([linked.scores, np.log(summed.max(axis=1)), argument_scores])
        # Log probabilities stop at 0, so alone they could not tell a sure relation from a likely one.
        doubt = np.log(LEAST_DOUBT - np.expm1(own_scores.sum(axis=1)))
        evidence = np.column_stack([own_scores, doubt, entries == IMPLICIT, np.ones(len(entries))])
        columns = linked.anchors, senses, np.take_along_axis(linked.window, places, 1), evidence
        return zip(*(column.tolist() for column in columns), strict=True)

    def _placed(self, analysis: Analysis, anchors: Anchors, rows: Iterator[tuple]) -> Iterator[Found]:
        """From numbers of words and EDUs to offsets. Explicit relations come first in `rows`."""
        encoding, edus = analysis.encoding, analysis.edus
        text, starts, ends = encoding.text, encoding.word_starts, encoding.word_ends
        signalled = set()
        for anchor, sense, (own_first, own_last, other_first, other_last), evidence in rows:
            if min(evidence) < IMPOSSIBLE / 2:  # Such as a "But" that answers another text.
                continue
            own, other = (
                (edus[own_first].start, edus[own_last].end),
                (edus[other_first].start, edus[other_last].end),
            )
            if anchors.entries[anchor] == IMPLICIT:
                if anchors.edus[anchor] in signalled:
                    continue
                start = end = edus[anchors.edus[anchor]].start
                own = start, own[1]
            else:
                word, past = anchors.first_words[anchor], anchors.past_words[anchor]
                start, end = starts[word], ends[past - 1]
                if not LETTER_OR_DIGIT.search(text, own[0], start):
                    if not (following := LETTER_OR_DIGIT.search(text, end, own[1])):
                        continue
                    # It starts at the white space before its first word, which keeps an opening quote.
                    own = _opening(text, end, following.start()), own[1]
                signalled.add(max(own_first, other_first))
            name, own_is_first = self.inventory.senses[sense]
            arguments = (*own, *other) if own_is_first else (*other, *own)
            yield Found(Connective(start, end, name, *arguments), evidence)


def _opening(text: str, end: int, letter: int) -> int:
    """Where an argument starts after a connective's `end`: past a comma, but with an opening quote."""
    gap = text[end:letter]
    return letter - len(f"{gap}.".split()[-1]) + 1 if any(map(str.isspace, gap)) else letter


def _chosen(anchors: Anchors, scores: np.ndarray) -> np.ndarray:
    """The likely anchors, in their own order. Of phrases that overlap, the longest wins."""
    least = np.where(anchors.entries == IMPLICIT, LEAST_CHANCE["implicit"], LEAST_CHANCE["explicit"])
    likely = np.flatnonzero(scores > np.log(least))
    first, past = anchors.first_words[likely].tolist(), anchors.past_words[likely].tolist()
    kept: list[int] = []
    taken: set[int] = set()
    for words, anchor in sorted(
        zip(map(range, first, past), likely.tolist(), strict=True), key=lambda each: -len(each[0])
    ):
        if taken.isdisjoint(words):
            taken.update(words)
            kept.append(anchor)
    return np.array(sorted(kept), np.int64)
