"""The texts that a system wrote, how we read them, and the form of a metric's result."""

import json
import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, get_args

from discorpus.annotators.dipo.model import find_parser, load_any_parser
from discorpus.annotators.parser.loading import find_model, load_parser
from discorpus.annotators.tags import TaggedText
from discorpus.schemas.formats.characters import encodable
from discorpus.schemas.tree import Discourse
from discorpus.trainers.generator.plans.notation import write_brackets
from discorpus.trainers.generator.plans.plan import Plan

Experiment = Literal["test", "recall", "length"]
EXPERIMENTS: tuple[Experiment, ...] = get_args(Experiment)
Result = dict[str, Any]
"""`scores` by name, the number of `texts` and the `settings`; or else `not_computed`, with the reason."""


@dataclass(frozen=True)
class Output:
    text: str
    reference: str | None = None
    """What a person wrote for the same plan."""
    plan: Plan = field(default_factory=Plan)
    id: str | None = None
    experiment: Experiment = "test"
    """The other two only add to recall at fixed sizes, and to the plot of lengths."""

    def to_dict(self) -> dict[str, Any]:
        """A line of a file of outputs."""
        return {
            "id": self.id,
            "experiment": self.experiment,
            "text": self.text,
            "reference": self.reference,
            "tree": write_brackets(self.plan.tree) if self.plan.tree else None,
            "keyphrases": [phrase._asdict() for phrase in self.plan.keyphrases],
            "title": self.plan.title,
            "claim": self.plan.claim,
        }


def as_json_lines(outputs: Iterable[Output]) -> str:
    return "".join(json.dumps(output.to_dict()) + "\n" for output in outputs)


@dataclass(frozen=True)
class Parsed:
    """An output as the parser finds it."""

    output: Output
    discourse: Discourse
    sentences: list[str]


class Reader:
    """Trees come from the chosen parser. Sentences always come from the shipped one, so that they compare."""

    def __init__(self, parser: str = "default", device: str = "cpu") -> None:
        self._model, self._splitter_model = find_parser(parser), find_model("default")
        self._device = device
        self.settings = {"parser": self._model.name, "parser_fingerprint": self._model.fingerprint}
        self.sentence_settings = {"sentences": self._splitter_model.fingerprint}

    def read(self, outputs: Sequence[Output]) -> list[Parsed]:
        texts = [encodable(output.text) for output in outputs]
        if self._model == self._splitter_model:
            results = [
                (tree, _sentences(tree.text, tags)) for tree, tags in self._splitter.parse_and_tag(texts)
            ]
        else:
            trees = self._parser.parse(texts)
            results = list(zip(trees, self.sentences(texts), strict=True))
        return [Parsed(output, *result) for output, result in zip(outputs, results, strict=True)]

    def sentences(self, texts: Sequence[str]) -> list[list[str]]:
        texts = [encodable(text) for text in texts]
        return list(map(_sentences, texts, self._splitter.tag(texts)))

    @cached_property
    def _parser(self) -> Any:
        return load_any_parser(self._model, self._device)

    @cached_property
    def _splitter(self) -> Any:
        return load_parser(self._splitter_model)


def _sentences(text: str, tagged: TaggedText) -> list[str]:
    bounds = pairwise([*tagged.sentences, len(tagged.ends)])
    return [text[tagged.starts[first] : tagged.ends[past - 1]] for first, past in bounds]


def judged_sentences(sentences: Iterable[str]) -> list[str]:
    """GRUEN passes over sentences of one word."""
    return [" ".join(words) for words in map(str.split, sentences) if len(words) > 1]


class NotComputed(Exception):
    """The message says what is missing, and how to supply it."""


def means(values: Mapping[str, Sequence[float]], settings: Mapping[str, Any]) -> Result:
    """The mean of each list of per-text values, with its standard error."""
    return {
        "scores": {name: statistics.fmean(each) for name, each in values.items()},
        "standard_errors": {
            name: statistics.stdev(each) / math.sqrt(len(each))
            for name, each in values.items()
            if len(each) > 1
        },
        "texts": max(map(len, values.values())),
        "settings": dict(settings),
    }
