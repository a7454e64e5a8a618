"""A trained run at work: on a dataset's examples, or on a user's two clauses."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from discorpus.schemas.connectives.dataset import KIND
from discorpus.schemas.connectives.example import (
    EDGE_CUES,
    NONE,
    Example,
    at_depth,
    lower_first,
    one_line,
    standard_sense,
    without_leaks,
)
from discorpus.schemas.connectives.variants import DEPTHS, Variant
from discorpus.schemas.errors import DiscorpusError, require_extra
from discorpus.trainers.connectives.conventions import Conventions, as_sentence
from discorpus.trainers.connectives.scoring.extraction import Extractor
from discorpus.trainers.harness.runs import Run

if TYPE_CHECKING:
    from discorpus.trainers.connectives.seq2seq import Checkpoint

CONNECTIVE_TOKENS = 16
# The tagger finds entities without their types, and these dates are no names.
DAYS = ("today", "tonight", "tomorrow", "yesterday")


class Joined(NamedTuple):
    text: str
    connective: str
    sense: str | None


class ConnectiveGenerator:
    def __init__(self, folder: str | Path) -> None:
        self.run = Run.load(folder, KIND)
        self.variant = Variant.named(self.run.settings["variant"])
        self.conventions = Conventions.read(self.run.folder)

    @cached_property
    def checkpoint(self) -> Checkpoint:
        require_extra("train", "torch", "transformers")
        from discorpus.trainers.connectives.seq2seq import Checkpoint

        return Checkpoint(self.run.folder).for_inference()

    def outputs(self, examples: Sequence[Example]) -> list[str]:
        return self._decode([self.variant.input_fields(example) for example in examples])

    def connective(self, output: str, texts: Sequence[str], extractor: Extractor) -> str:
        if self.variant.target == "full":
            return extractor.extract(output, texts)
        return one_line(output).lower() or NONE

    def join(self, arg1: str, arg2: str, sense: str | None = None, order: str = "12") -> Joined:
        """Arg2 takes the connective, and comes first if `order` is `21`."""
        clauses = [one_line(arg1), one_line(arg2)]
        if not all(map(without_leaks, clauses)):
            raise DiscorpusError("Both clauses need some words. Give --arg1 and --arg2.")
        step = 1 if order == "12" else -1
        earlier, later = clauses[::step]
        later = as_sentence(later)
        if step == -1:  # Arg2 comes first only within a sentence.
            earlier = earlier.rstrip(".")
        texts = [field for clause in (earlier, later)[::step] for field in self.conventions.fields(clause)]
        known = self._known_sense(sense)
        (output,) = self._decode([self.variant.fields(known or "", order, texts)])
        connective = self.connective(output, texts, Extractor(self.conventions.connectives))
        names = opening_names([earlier, later])
        if self.variant.target != "full":
            text = self.conventions.join(earlier, later, connective, step == -1, names.values())
            return Joined(text, connective, known)
        text = self.conventions.untokenised(output)
        for clause in names:  # The model was shown each clause in lower case, and copies it so.
            opening = " ".join(clause.split()[:2]).rstrip(EDGE_CUES)
            text = text.replace(lower_first(opening), opening, 1)
        return Joined(text, connective, known)

    def _known_sense(self, sense: str | None) -> str | None:
        """The sense as the model knows it. Its last part is enough where that is unique."""
        depth = DEPTHS[self.variant.sense]
        if not depth:
            if sense:
                raise DiscorpusError(f"{self.run.folder} was trained without senses. Leave out --sense.")
            return None
        known = sorted({at_depth(each, depth) for each in self.conventions.senses})
        wanted = standard_sense(sense or "").replace("_", ".").lower()
        found = {each for each in known if each.lower() == at_depth(wanted, depth)} or {
            at_depth(each, depth)
            for each in self.conventions.senses
            if wanted and f".{wanted}." in f".{each.lower()}."
        }
        if len(found) != 1:
            problem = f"knows no single sense '{sense}'" if sense else "was trained with senses"
            raise DiscorpusError(
                f"{self.run.folder} {problem}. Give --sense one of: {', '.join(sorted(found) or known)}."
            )
        return found.pop()

    def _decode(self, fields: Sequence[Sequence[str]]) -> list[str]:
        checkpoint = self.checkpoint
        inputs = checkpoint.encode_inputs(fields)
        outputs = [""] * len(inputs)
        for batch in checkpoint.batches(inputs):
            # A full output copies its input, whose marks leave room for the punctuation that was stripped.
            room = [CONNECTIVE_TOKENS + len(inputs[at]) * (self.variant.target == "full") for at in batch]
            generated = checkpoint.generate(
                [inputs[at] for at in batch], min(max(room), checkpoint.positions - 1)
            )
            for at, limit, tokens in zip(batch, room, generated, strict=True):
                outputs[at] = checkpoint.text(tokens[: limit + 1])
        return outputs


def opening_names(clauses: Sequence[str]) -> dict[str, str]:
    """For each clause that starts with a name, by the shipped parser's tags, that first word."""
    from discorpus.annotators.parser.loading import find_model, load_parser

    names = {}
    for clause, tagged in zip(clauses, load_parser(find_model("default")).tag(clauses), strict=True):
        word, tag = clause[: tagged.ends[0]], tagged.tags[0]
        # In so short a text, a name is often tagged as a noun, and still found as an entity.
        is_entity = tag == "NOUN" and (0, 1) in tagged.entities and word.lower() not in DAYS
        if word[0].isupper() and (tag == "PROPN" or is_entity):
            names[clause] = re.split(r"\W", word)[0]
    return names
