"""How a corpus writes, so that a user's clauses reach a model in the form that it learnt from."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Self

from discorpus.schemas.connectives.dataset import ConnectiveDataset
from discorpus.schemas.connectives.example import EDGE_CUES, NONE, lower_first, without_leaks
from discorpus.trainers.connectives.scoring.inventory import Inventory
from discorpus.trainers.harness.runs import read_json, write_json

FILE = "conventions.json"
STOPS = (".", "?", "!")
_CLITIC = r"(?:n['’]t|['’](?:s|m|d|re|ve|ll))\b"


@dataclass(frozen=True)
class Conventions:
    connectives: list[str]
    senses: list[str]
    tokenised: bool
    """A space precedes punctuation, as in GDTB."""
    stops_in_arguments: bool
    """An argument includes its full stop, as in GDTB. In the PDTB, the stop is context."""
    with_comma: list[str]
    """Connectives that a comma usually follows."""
    within_sentences: list[str]
    """Connectives that seldom start a sentence when they stand between their arguments."""
    common_words: list[str]
    """Words that are mostly written in lower case, and so are no names."""

    @classmethod
    def of(cls, dataset: ConnectiveDataset) -> Self:
        examples = dataset.examples("train")
        uses = Counter(each.connective for each in examples if each.explicit)
        commas = Counter(
            each.connective for each in examples if each.target[each.slot_end :].lstrip()[:1] == ","
        )
        between = [each for each in examples if each.explicit and each.order == "12"]
        written = Counter(each.target[each.slot_start : each.slot_end] for each in between)
        inner = Counter(word for each in examples for word in re.findall(r"(?<=[\w,] )\w+", each.target))
        return cls(
            connectives=sorted(Inventory(dataset.stream()).connectives),
            senses=sorted({each.sense for each in examples}),
            tokenised=mean(each.target[-2:-1] == " " for each in examples) > 0.5,
            stops_in_arguments=mean(each.arg2.endswith(STOPS) for each in examples) > 0.25,
            with_comma=sorted(name for name, count in uses.items() if commas[name] > count / 2),
            within_sentences=sorted(name for name in uses if written[name] > 9 * written[_capitalised(name)]),
            common_words=sorted(
                word for word in inner if word.islower() and inner[word] > inner[word.title()]
            ),
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**read_json(folder / FILE))

    def write(self, folder: Path) -> None:
        write_json(folder / FILE, asdict(self))

    def fields(self, clause: str) -> list[str]:
        """The clause as a left context, an argument and a right context."""
        if self.tokenised:
            clause = re.sub(rf"(?<=\S)([,;:]|[.?!]+)(?= |$)|(?<=\w)({_CLITIC})", r" \g<0>", clause)
        argument = clause if self.stops_in_arguments else clause.rstrip("".join(STOPS))
        return ["", without_leaks(argument), clause[len(argument) :]]

    def untokenised(self, text: str) -> str:
        return re.sub(rf" ([,;:.?!]+(?= |$)|{_CLITIC})", r"\1", text) if self.tokenised else text

    def join(
        self, earlier: str, later: str, connective: str, leads: bool, names: Collection[str] = ()
    ) -> str:
        """Put the connective before the later clause or, if it `leads`, before the earlier.

        A clause that starts with one of `names` keeps its capital.
        """
        inner = partial(self._inner, names=names)
        first = earlier.rstrip(EDGE_CUES)
        if connective == NONE:
            if first.endswith(STOPS) or not later[0].islower():
                return f"{_capitalised(as_sentence(first))} {_capitalised(later)}"
            return _capitalised(f"{earlier} {later}")  # "We left" and "to catch the train."
        opening = connective + "," * (connective in self.with_comma)
        if leads:
            return _capitalised(f"{opening} {inner(first.rstrip('.'))}, {inner(later)}")
        if first.endswith(".") and connective in self.within_sentences:
            return _capitalised(f"{first.removesuffix('.')} {opening} {inner(later)}")
        if first.endswith(STOPS) or connective in self.with_comma:
            return _capitalised(f"{as_sentence(first)} {_capitalised(opening)} {inner(later)}")
        return _capitalised(f"{earlier} {opening} {inner(later)}")

    def _inner(self, clause: str, names: Collection[str]) -> str:
        word = re.match(r"\w*", clause)[0]  # type: ignore[index]
        return (
            lower_first(clause)
            if word not in ("I", *names) and lower_first(word) in self.common_words
            else clause
        )


def as_sentence(clause: str) -> str:
    return clause if clause.rstrip("\"'”’)").endswith(STOPS) else f"{clause.rstrip(EDGE_CUES)}."


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
