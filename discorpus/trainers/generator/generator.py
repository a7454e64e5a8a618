"""A trained generator: plans in, texts out."""

import random
import sys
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
from discorpus.schemas.relations import relation_class, spelling
from discorpus.schemas.release.reader import Release
from discorpus.schemas.tree import Edu, Node
from discorpus.trainers.generator.data.examples import Cutter, check_columns
from discorpus.trainers.generator.data.layout import Layout
from discorpus.trainers.generator.data.vocabulary import Vocabulary
from discorpus.trainers.generator.decoding.admission import check_lengths
from discorpus.trainers.generator.decoding.loop import Decoder
from discorpus.trainers.generator.decoding.search import Search
from discorpus.trainers.generator.decoding.stepping import texts_that_fit
from discorpus.trainers.generator.decoding.tokens import TokenRules
from discorpus.trainers.generator.decoding.tracking import closest, within_length
from discorpus.trainers.generator.decoding.tries import Writer
from discorpus.trainers.generator.model.network import Network
from discorpus.trainers.generator.model.storage import is_half, load_network
from discorpus.trainers.generator.perplexity import Perplexity, perplexity
from discorpus.trainers.generator.plans.connectives import ConnectiveTable
from discorpus.trainers.generator.plans.notation import fine_label, write_brackets
from discorpus.trainers.generator.plans.plan import Phrase, Plan, PlannedText, check_plan
from discorpus.trainers.generator.plans.request import Request
from discorpus.trainers.generator.settings import Columns, Sampling
from discorpus.trainers.harness.runs import Run
from discorpus.trainers.post_runs import shuffled_posts
from discorpus.trainers.tree_predictor.counts import CountTable
from discorpus.trainers.tree_predictor.predictor import load_predictor


@dataclass(frozen=True)
class GeneratedText:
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
        self.connectives = ConnectiveTable().with_shipped()
        self.learnt_labels: set[str] = set()
        """The fine labels that the model itself follows. The search follows any."""
        self._parser_name = parser

    @classmethod
    def load(cls, run: str | Path, device: str | None = None, parser: str = "default") -> Self:
        """`run` can be a dataset's folder, for its newest generator. `device` is the GPU if there is one.

        `parser` guides the search, tracks EDUs and ranks candidates.
        """
        folder, device = Run.find(run, "generator").folder, choose_device(device)
        half = half_precision(torch.device(device).type) if is_half(folder) else None
        generator = cls(*load_network(folder, half or torch.float32), device, parser)
        generator.trees = CountTable.load(folder)
        own = ConnectiveTable.load(folder)
        generator.connectives = own.with_shipped()
        if generator.parts.fine_labels:
            generator.learnt_labels = {key.partition(":")[0] for key in own.labels}
        return generator

    @cached_property
    def _rules(self) -> TokenRules:
        return TokenRules(self.vocabulary, self.device)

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
            plans = [plan] * count
        else:
            plans = [
                replace(plan, tree=tree) for tree in self._draw_trees(request, plan, count, seed, predictor)
            ]
        _name_lost_labels(request, plans[:1])
        return list(map(self._with_connectives_placed, plans))

    def _with_connectives_placed(self, plan: Plan) -> Plan:
        placed = (
            Phrase(text, self.connectives.place_of(text, plan.tree) if edu is None else edu)
            for text, edu in plan.connectives
        )
        return replace(plan, connectives=tuple(placed))

    def _draw_trees(
        self, request: Request, plan: Plan, count: int, seed: int | None, predictor: str | Path | None
    ) -> list[tuple[Node, ...]]:
        if plan.tree:
            raise DiscorpusError("The plan has its tree, so there is none to predict. Leave out --predictor.")
        source = self.trees if predictor is None else load_predictor(predictor, str(self.device))
        trees = source.predict([plan.title] * count, [request.edus] * count, request.relations, seed)
        if request.edus is None:  # A size that is drawn must still hold the rest of the plan.
            least = self._least_edus(plan)
            trees = [tree for tree in trees if len(tree) + 1 >= least]
            lacking = count - len(trees)
            trees += source.predict([plan.title] * lacking, [least] * lacking, request.relations, seed)
        labels, chance = list(filter(None, map(fine_label, request.relations))), random.Random(seed)
        return [self.connectives.with_labels(tree, labels, chance) for tree in trees]

    def _least_edus(self, plan: Plan) -> int:
        check_text(plan.prefix, "The prefix")
        opening = len(self._segment([plan.prefix])[0]) if plan.prefix else 0
        placed = *plan.keyphrases, *plan.connectives
        return min(max([opening, *((phrase.edu or 0) + 1 for phrase in placed)]), self.limits.edus)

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

    def generate(self, plans: Sequence[Plan], sampling: Sampling | None = None) -> list[GeneratedText]:
        """One output for each plan, in order. All plans are checked before any is written."""
        sampling = sampling or Sampling()
        self._check(plans, sampling)
        seeds, chance = random.Random(sampling.seed), torch.Generator(self.device)
        chance.manual_seed(seeds.getrandbits(63))
        # A plan without a tree leaves nothing to search for.
        searched = [number for number, plan in enumerate(plans) if sampling.search and plan.tree]
        sampled = sorted(set(range(len(plans))) - set(searched))
        outputs: dict[int, GeneratedText] = {}
        if searched:
            writer = Writer(self.network, self.vocabulary, self._rules, self.parser, sampling, chance, seeds)
            search = Search(writer, self.layout, self.connectives)
            outputs |= self._write_all(plans, searched, search, sampling.search_width)
        if sampled:
            decoder = Decoder(self.network, self.layout, self._rules, self._segment, sampling, chance)
            outputs |= self._write_all(plans, sampled, decoder, 1)
        return [outputs[number] for number in range(len(plans))]

    def _write_all(
        self, plans: Sequence[Plan], numbers: list[int], decoder: Decoder | Search, tries: int
    ) -> dict[int, GeneratedText]:
        """Write for the plans with these `numbers`, in batches of like size."""
        sampling, limits = decoder.sampling, self.limits
        contexts = {number: len(self.layout.context(plans[number]).slots) for number in numbers}
        slots = max(contexts.values()) + (sampling.max_tokens or limits.text_tokens)
        texts = sampling.batch_size or texts_that_fit(self.network, self.device, slots)
        size = max(texts // (sampling.candidates * tries), 1)
        order = sorted(numbers, key=lambda number: (len(plans[number].tree), contexts[number]))
        outputs: dict[int, GeneratedText] = {}
        for start in tqdm(range(0, len(order), size), "Writing", disable=len(order) <= size or None):
            batch = order[start : start + size]
            outputs.update(zip(batch, self._write([plans[each] for each in batch], decoder), strict=True))
        return outputs

    def _write(self, plans: list[Plan], decoder: Decoder | Search) -> list[GeneratedText]:
        count = decoder.sampling.candidates
        half = half_precision(self.device.type)
        with torch.no_grad(), torch.autocast(self.device.type, half, enabled=half is not None):
            drafts = decoder.write(plans)
        if decoder.sampling.force_length and self.parts.tree:
            drafts = within_length(drafts, [plan for plan in plans for _ in range(count)], self._segment)
        if count == 1:
            return [
                GeneratedText(text, plan, ended) for plan, (text, ended) in zip(plans, drafts, strict=True)
            ]
        return [
            GeneratedText(text, plan, ended, distance)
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


def _name_lost_labels(request: Request, plans: Sequence[Plan]) -> None:
    """Say so when a relation is asked for by a finer name than a plan can hold."""
    planned = {node.label for plan in plans for node in plan.tree}
    for name in dict.fromkeys(request.relation_names()):
        label, relation = fine_label(name), relation_class(name)
        if spelling(name) != spelling(relation) and not (label and label in planned):
            reason = f"{label} cannot have that nuclearity" if label else "it is none of GUM's fine labels"
            print(f"{name} is taken as {relation}, because {reason}.", file=sys.stderr)
