"""A trained generator: plans in, texts out."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from tqdm import tqdm

from discorpus.annotators.annotator import check_text
from discorpus.annotators.hardware import choose_device, half_precision
from discorpus.annotators.parser.loading import find_model, load_parser
from discorpus.annotators.parser.parser import Parser
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.reader import Release
from discorpus.schemas.tree import Edu
from discorpus.trainers.generator.data.examples import Cutter, check_columns
from discorpus.trainers.generator.data.layout import Layout
from discorpus.trainers.generator.data.vocabulary import Vocabulary
from discorpus.trainers.generator.decoding.admission import check_lengths
from discorpus.trainers.generator.decoding.loop import Decoder
from discorpus.trainers.generator.decoding.tracking import closest, within_length
from discorpus.trainers.generator.model.network import Network
from discorpus.trainers.generator.model.storage import load_network
from discorpus.trainers.generator.perplexity import Perplexity, perplexity
from discorpus.trainers.generator.plans.notation import write_brackets
from discorpus.trainers.generator.plans.plan import Plan, PlannedText, check_plan
from discorpus.trainers.generator.plans.request import Request
from discorpus.trainers.generator.settings import Columns, Sampling
from discorpus.trainers.harness.runs import Run
from discorpus.trainers.post_runs import shuffled_posts
from discorpus.trainers.tree_predictor.counts import CountTable
from discorpus.trainers.tree_predictor.predictor import load_predictor

BATCH_SIZES = {"cpu": 32, "cuda": 512}


@dataclass(frozen=True)
class Output:
    text: str
    plan: Plan
    ended: bool
    """False if the text ran into the token limit."""
    distance: float | None = None
    """With several candidates, the chosen one's complete edit distance from the plan's tree."""

    def to_dict(self) -> dict[str, Any]:
        plan = self.plan.to_dict() | {"brackets": write_brackets(self.plan.tree) if self.plan.tree else None}
        return {"text": self.text, "plan": plan, "ended": self.ended, "distance": self.distance}


class Generator:
    """Parts of a plan that the model was trained without are passed over, so ablations can share plans."""

    def __init__(
        self, network: Network, vocabulary: Vocabulary, device: str | None = None, parser: str = "default"
    ) -> None:
        self.device = torch.device(choose_device(device))
        self.network, self.vocabulary = network.to(self.device).eval(), vocabulary
        self.parts, self.limits = network.parts, network.limits
        self.layout = Layout(vocabulary, self.parts, self.limits)
        self.trees = CountTable()
        """`trees.sample(edus, relations)` draws a tree like those of the training corpus."""
        self._parser_name = parser

    @classmethod
    def load(cls, run: str | Path, device: str | None = None, parser: str = "default") -> Self:
        """`device` is the GPU if there is one. `parser` tracks EDUs and ranks candidates."""
        folder = Run.load(run, "generator").folder
        generator = cls(*load_network(folder), device, parser)
        generator.trees = CountTable.load(folder)
        return generator

    @cached_property
    def parser(self) -> Parser:
        return load_parser(find_model(self._parser_name), str(self.device))

    def plans(
        self, request: Request, count: int = 1, seed: int | None = None, predictor: str | Path | None = None
    ) -> list[Plan]:
        """Where a tree has to be drawn, each plan gets its own: from `predictor`'s run, or from `trees`."""
        request.check_parts(self.parts, predictor is not None)
        plan = request.plan(self.limits, lambda text: self.parser.parse([text])[0])
        if request.edus is None and not request.relations and predictor is None:
            return [plan] * count
        if plan.tree:
            raise DiscorpusError("The plan has its tree, so there is none to predict. Leave out --predictor.")
        source = self.trees if predictor is None else load_predictor(predictor, str(self.device))
        trees = source.predict([plan.title] * count, [request.edus] * count, request.relations, seed)
        if request.edus is None:  # A size that is drawn must still hold the rest of the plan.
            least = self._least_edus(plan)
            trees = [tree for tree in trees if len(tree) + 1 >= least]
            lacking = count - len(trees)
            trees += source.predict([plan.title] * lacking, [least] * lacking, request.relations, seed)
        return [replace(plan, tree=tree) for tree in trees]

    def _least_edus(self, plan: Plan) -> int:
        check_text(plan.prefix, "The prefix")
        opening = len(self._segment([plan.prefix])[0]) if plan.prefix else 0
        return min(max([opening, *((phrase.edu or 0) + 1 for phrase in plan.keyphrases)]), self.limits.edus)

    def examples(
        self, release: Release, split: str = "test", columns: Columns | None = None, seed: int = 0
    ) -> Iterator[PlannedText]:
        """A split's posts in random order, cut to this model's limits, each with its reference plan.

        Models with the same tokeniser and limits get the same texts and trees.
        """
        cutter = self.cutter(columns)
        check_columns(release, self.parts, cutter.columns)
        return (each for post in shuffled_posts(release, split, seed) for each in cutter.examples(post))

    def cutter(self, columns: Columns | None = None) -> Cutter:
        """Its `examples(post)` cuts one post, and `fitted(plan)` trims phrases, title and claim to fit."""
        return Cutter(self.vocabulary, self.parts, self.limits, columns or Columns())

    def perplexity(self, examples: Iterable[PlannedText]) -> Perplexity:
        return perplexity(self.network, self.layout, examples)

    def generate(self, plans: Sequence[Plan], sampling: Sampling | None = None) -> list[Output]:
        """One output for each plan, in order. All plans are checked before any is written."""
        sampling = sampling or Sampling()
        self._check(plans, sampling)
        chance = torch.Generator(self.device)
        chance.manual_seed(random.Random(sampling.seed).getrandbits(63))
        decoder = Decoder(self.network, self.layout, self._segment, sampling, chance)
        size = max((sampling.batch_size or BATCH_SIZES[self.device.type]) // sampling.candidates, 1)
        order = sorted(range(len(plans)), key=lambda number: len(plans[number].tree))
        outputs: dict[int, Output] = {}
        for start in tqdm(range(0, len(order), size), "Writing", disable=len(order) <= size or None):
            numbers = order[start : start + size]
            outputs.update(zip(numbers, self._write([plans[each] for each in numbers], decoder), strict=True))
        return [outputs[number] for number in range(len(plans))]

    def _write(self, plans: list[Plan], decoder: Decoder) -> list[Output]:
        count = decoder.sampling.candidates
        half = half_precision(self.device.type)
        with torch.no_grad(), torch.autocast(self.device.type, half, enabled=half is not None):
            drafts = decoder.write(plans)
        if decoder.sampling.force_length and self.parts.tree:
            drafts = within_length(drafts, [plan for plan in plans for _ in range(count)], self._segment)
        if count == 1:
            return [Output(text, plan, ended) for plan, (text, ended) in zip(plans, drafts, strict=True)]
        return [
            Output(text, plan, ended, distance)
            for plan, ((text, ended), distance) in zip(
                plans, closest(drafts, plans, self.parser), strict=True
            )
        ]

    def _segment(self, texts: Sequence[str]) -> list[list[Edu]]:
        return self.parser.segment(texts)

    def _check(self, plans: Sequence[Plan], sampling: Sampling) -> None:
        for number, plan in enumerate(plans, 1):
            try:
                check_plan(plan, self.limits.edus)
                check_lengths(plan, self.layout, sampling, self._segment)
            except DiscorpusError as error:
                raise DiscorpusError(f"Plan {number}: {error}" if len(plans) > 1 else str(error)) from None
