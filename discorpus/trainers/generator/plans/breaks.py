"""Where the sentences of a plan end.

A sentence is nearly always a subtree, so a text has the planned tree only if its full stops agree with it.
A writer who goes from left to right cannot see that in time, so they are drawn before the first word.
"""

import random
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from discorpus.schemas.tree import Discourse, Node
from discorpus.trainers.generator.plans.sentences import starts_sentence

MOST_SPLITS = 5
"""Nodes over more splits than this are counted together."""
PRIOR_NODES = 2
SHARPNESS = 2
"""The parser knows a relation best in its usual form, so the odds are raised to this power."""


def count_breaks(posts: Iterable[Discourse]) -> dict[str, float]:
    """The chance that a node's halves are in different sentences, by keys such as `Condition:SN 1`."""
    nodes: Counter[str] = Counter()
    apart: Counter[str] = Counter()
    for post in posts:
        for node in post.tree:
            nodes.update(_keys(node))
            apart.update(_keys(node) if starts_sentence(post, node.split + 1) else ())
    by_size = {key: (apart[key] + 1) / (nodes[key] + 2) for key in nodes if key.isdigit()}
    return {
        key: float(f"{(apart[key] + PRIOR_NODES * by_size[key.split()[-1]]) / (count + PRIOR_NODES):.3g}")
        for key, count in sorted(nodes.items())
    }


def draw_breaks(tree: Sequence[Node], chances: Mapping[str, float], chance: random.Random) -> list[bool]:
    """Whether each EDU ends a sentence. A node can lie between two sentences only if its parent does."""
    ways: dict[str, float] = {}  # The weight of all ways to punctuate a node, where one sentence weighs 1.
    for node in reversed(tree):
        apart = next((chances[key] for key in _keys(node) if key in chances), 0.5)
        below = ways.get(node.path + "L", 1) * ways.get(node.path + "R", 1)
        ways[node.path] = 1 + (apart / max(1 - apart, 1e-3)) ** SHARPNESS * below
    broken: set[str] = set()
    breaks = [False] * len(tree) + [True]
    for node in tree:
        if (not node.path or node.path[:-1] in broken) and chance.random() > 1 / ways[node.path]:
            broken.add(node.path)
            breaks[node.split] = True
    return breaks


def _keys(node: Node) -> list[str]:
    """From narrow to wide."""
    size = min(node.last - node.first, MOST_SPLITS)
    names = f"{node.label}:{node.nuclearity}", f"{node.relation}:{node.nuclearity}", node.relation
    return [*(f"{name} {size}" for name in names[not node.label :]), str(size)]
