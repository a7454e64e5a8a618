"""Partial context: training on plans with parts withheld, so that users can leave them out."""

import random
from collections.abc import Sequence

from discorpus.trainers.generator.plans.plan import NULL, Phrase, Plan


def partial_plan(plan: Plan, rate: float, chance: random.Random) -> Plan:
    """Withhold at `rate` the tree, each label, all phrases, their places, the title and the claim."""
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
