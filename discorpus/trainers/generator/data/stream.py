"""Batches of examples that are about equally long, with parts of their plans withheld."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from torch import Tensor
from torch.utils.data import get_worker_info

from discorpus.schemas.post import Post
from discorpus.schemas.release.reader import Release
from discorpus.schemas.tree import Node
from discorpus.trainers.generator.data.examples import Cutter
from discorpus.trainers.generator.data.layout import Layout, Row, padded_length
from discorpus.trainers.generator.data.mixture import Mixture
from discorpus.trainers.generator.plans.plan import NULL, Phrase, Plan, PlannedText
from discorpus.trainers.post_runs import shuffled_posts

SAMPLED_POSTS = 300
WITHOUT_FINE_LABEL = 0.5
"""Most plans name only classes."""


def batches(
    examples: Iterable[PlannedText], layout: Layout, tokens: int, withhold: float = 0, seed: object = 0
) -> Iterator[dict[str, Tensor]]:
    """Each has at most `tokens` slots, or one example."""
    chance = random.Random(str(seed))
    waiting: dict[int, list[Row]] = defaultdict(list)
    for example in examples:
        plan = partial_plan(example.plan, withhold, chance)
        row = layout.row(example._replace(plan=plan))
        length = _room(row, plan, layout)
        waiting[length].append(row)
        if (len(waiting[length]) + 1) * length > tokens:
            yield layout.batch(waiting.pop(length))
    yield from map(layout.batch, waiting.values())


def _room(row: Row, plan: Plan, layout: Layout) -> int:
    """A model without trees leaves room for them, so that it meets the same batches as one with them."""
    return padded_length(len(row.slots) + (0 if layout.parts.tree else len(plan.tree)))


@dataclass
class TrainingStream:
    """The train split, shuffled and withheld from anew in each epoch. Each loader process takes a share."""

    release: Release
    cutter: Cutter
    layout: Layout
    batch_tokens: int
    withhold: float
    seed: int
    exclude: Collection[str] = ()
    subtrees: float = 0
    """The share of short subtrees."""
    epoch: int = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        worker = get_worker_info()
        share = (worker.id, worker.num_workers) if worker else (0, 1)
        posts = shuffled_posts(self.release, "train", (self.seed, self.epoch), self.exclude, share)
        seed = str((self.seed, self.epoch, share))
        chance = random.Random(seed)
        examples = self._examples(posts, chance)
        return batches(examples, self.layout, self.batch_tokens, self.withhold, seed)

    def validation(self, texts: int) -> list[dict[str, Tensor]]:
        """The same mixture from the validation split, with whole plans."""
        posts = shuffled_posts(self.release, "validation", 0, self.exclude)
        examples = islice(self._examples(posts, random.Random(0)), texts)
        return list(batches(examples, self.layout, self.batch_tokens))

    def batches_an_epoch(self) -> int:
        """Counted for a small corpus, and estimated from a sample for a larger one."""
        posts = self.release.manifest.rows("train")
        if posts <= SAMPLED_POSTS:
            return sum(1 for _ in self)
        examples = self._examples(self._sample, random.Random(self.seed))
        lengths = (_room(self.layout.row(each), each.plan, self.layout) for each in examples)
        shares = sum(1 / max(self.batch_tokens // length, 1) for length in lengths)
        return round(shares * posts / SAMPLED_POSTS) or int(bool(shares))

    def _examples(self, posts: Iterable[Post], chance: random.Random) -> Iterator[PlannedText]:
        return (each for post in posts for each in self._mixture.examples(post, self.cutter, chance))

    @cached_property
    def _sample(self) -> list[Post]:
        return list(islice(shuffled_posts(self.release, "train", self.seed, self.exclude), SAMPLED_POSTS))

    @cached_property
    def _mixture(self) -> Mixture:
        return Mixture.fitted(self._sample, self.release.manifest.rows("train"), self.subtrees)


def partial_plan(plan: Plan, rate: float, chance: random.Random) -> Plan:
    """Withhold at `rate` the tree, each label, all phrases, their places, the title and the claim.

    A model that is trained so lets its users leave them out.
    """
    if not rate:
        return plan

    def kept() -> bool:
        return chance.random() >= rate

    def partial_node(node: Node) -> Node:
        relation, nuclearity = (label if kept() else NULL for label in (node.relation, node.nuclearity))
        has_fine_label = chance.random() >= WITHOUT_FINE_LABEL and relation != NULL
        return node._replace(
            relation=relation, nuclearity=nuclearity, label=node.label if has_fine_label else None
        )

    tree = [partial_node(node) for node in (plan.tree if kept() else ())]
    placed = kept() and bool(tree)
    phrases = [
        phrase if placed and kept() else Phrase(phrase.text)
        for phrase in (some_phrases(plan.keyphrases, chance) if kept() else ())
    ]
    return Plan(tree, phrases, plan.title if kept() else "", plan.claim if kept() else "")


def some_phrases(phrases: Sequence[Phrase], chance: random.Random) -> list[Phrase]:
    """Keep k of them with a chance in proportion to 2^k, favouring those later in the text."""
    if not phrases:
        return []
    in_order = sorted(phrases, key=lambda phrase: phrase.edu or 0)
    (dropped,) = chance.choices(range(len(phrases)), [0.5**number for number in range(len(phrases))])
    # Weighted sampling without replacement (Efraimidis and Spirakis 2006).
    keys = [chance.random() ** (1 / rank) for rank in range(1, len(phrases) + 1)]
    lowest_kept = sorted(keys)[dropped]
    return [phrase for phrase, key in zip(in_order, keys, strict=True) if key >= lowest_kept]
