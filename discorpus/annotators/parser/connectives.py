"""PDTB-style relations from a parsed text: which anchors have one, and its arguments and sense."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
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


class ConnectiveFinder:
    def __init__(self, inventory: Inventory, judge: Graph, link: Graph) -> None:
        self.inventory, self._judge, self._link = inventory, judge, link
        self._lexicon = inventory.lexicon()
        self._can_lead = np.isin(inventory.phrases, [*inventory.leading, *SUBORDINATORS])
        arg1_denies = np.array([sense.endswith("Arg1-as-denier") for sense, _ in inventory.senses])
        self._fitting_senses = ~np.outer(np.isin(inventory.phrases, list(DENIERS)), arg1_denies)
        second_levels = np.array([at_depth(sense, 2) for sense, _ in inventory.senses])
        self._same_second_level = second_levels[:, None] == second_levels

    def __call__(self, analysis: Analysis) -> list[Connective]:
        if not (found := self.find(analysis)):
            return []
        sureness = confidences(np.array([each.evidence for each in found]), self.inventory.calibration)
        return [
            each.connective._replace(confidence=confidence)
            for each, confidence in zip(found, sureness.round(3).tolist(), strict=True)
        ]

    def find(self, analysis: Analysis) -> list[Found]:
        if not analysis.decisions:
            return []
        anchors = Anchors(analysis, self._lexicon)
        edu_states, anchor_states, scores = self._judge(anchors.inputs())
        chosen = _chosen(anchors, scores)
        if not len(chosen):
            return []
        entries, windows = anchors.entries[chosen], anchors.windows(chosen)
        by_anchor = {"anchor_states": anchor_states[chosen], "entries": entries, **windows}
        pointers, sense_chances = self._link_in_parts(edu_states, by_anchor)
        window = windows["window"]
        in_sentence = anchors.sentences[window] == anchors.sentences[window[:, BEFORE, None]]
        may_start = (in_sentence & self._can_lead[entries, None]) | (OFFSETS < 0)
        places, argument_scores = choose_arguments(pointers, may_start, np.array(analysis.edus)[window])
        # The likeliest second level, and then its likeliest third.
        summed = (sense_chances[:, None] * self._same_second_level).sum(axis=2)
        fitting = sense_chances * self._fitting_senses[entries]
        senses = np.where(summed == summed.max(axis=1, keepdims=True), fitting, -1).argmax(axis=1)
        sense_scores = np.log(summed.max(axis=1))
        own_scores = np.column_stack([scores[chosen], sense_scores, argument_scores])
        # Log probabilities stop at 0, so alone they could not tell a sure relation from a likely one.
        doubt = np.log(LEAST_DOUBT - np.expm1(own_scores.sum(axis=1)))
        evidence = np.column_stack([own_scores, doubt, entries == IMPLICIT, np.ones(len(chosen))])
        rows = zip(
            chosen.tolist(),
            senses.tolist(),
            np.take_along_axis(window, places, 1).tolist(),
            evidence.tolist(),
            strict=True,
        )
        return sorted(self._placed(analysis, anchors, rows))

    def _link_in_parts(self, edu_states: np.ndarray, by_anchor: dict[str, np.ndarray]) -> list[np.ndarray]:
        parts = []
        for start in range(0, len(by_anchor["entries"]), ANCHORS_AT_ONCE):
            part = {name: rows[start : start + ANCHORS_AT_ONCE] for name, rows in by_anchor.items()}
            parts.append(self._link({"edu_states": edu_states, **part}))
        return [np.concatenate(each) for each in zip(*parts, strict=True)]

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
