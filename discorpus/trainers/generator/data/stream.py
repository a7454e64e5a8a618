"""Batches of examples that are about equally long, with parts of their plans withheld."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from torch import Tensor
from torch.utils.data import get_worker_info

from discorpus.schemas.release.reader import Release
from discorpus.trainers.generator.data.examples import Cutter
from discorpus.trainers.generator.data.layout import Layout, Row, rounded_up
from discorpus.trainers.generator.plans.plan import NULL, Phrase, Plan, PlannedText
from discorpus.trainers.post_runs import shuffled_posts

SAMPLED_POSTS = 300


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
    return rounded_up(len(row.slots) + (0 if layout.parts.tree else len(plan.tree)))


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
    epoch: int = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        worker = get_worker_info()
        share = (worker.id, worker.num_workers) if worker else (0, 1)
        posts = shuffled_posts(self.release, "train", (self.seed, self.epoch), self.exclude, share)
        seed = str((self.seed, self.epoch, share))
        chance = random.Random(seed)
        examples = (example for post in posts for example in self.cutter.examples(post, chance))
        return batches(examples, self.layout, self.batch_tokens, self.withhold, seed)

    def batches_an_epoch(self) -> int:
        """Counted for a small corpus, and estimated from a sample for a larger one."""
        posts = self.release.manifest.rows("train")
        if posts <= SAMPLED_POSTS:
            return sum(1 for _ in self)
        sample = list(islice(shuffled_posts(self.release, "train", self.seed, self.exclude), SAMPLED_POSTS))
        examples = (example for post in sample for example in self.cutter.examples(post))
        lengths = (_room(self.layout.row(each), each.plan, self.layout) for each in examples)
        shares = sum(1 / max(self.batch_tokens // length, 1) for length in lengths)
        return round(shares * posts / SAMPLED_POSTS) or int(bool(shares))


def partial_plan(plan: Plan, rate: float, chance: random.Random) -> Plan:
    """Withhold at `rate` the tree, each label, all phrases, their places, the title and the claim.

    A model that is trained so lets its users leave them out.
    """
    if not rate:
        return plan

    def kept() -> bool:
        return chance.random() >= rate

    tree = [
        node._replace(
            relation=node.relation if kept() else NULL, nuclearity=node.nuclearity if kept() else NULL
        )
        for node in (plan.tree if kept() else ())
    ]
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
