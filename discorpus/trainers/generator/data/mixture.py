"""Which texts a generator learns from: mostly short subtrees, and more of those with rare relations.

Whole posts are mostly Elaboration and Joint, between spans so long that the parser is unsure of them.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Self

from discorpus.schemas.post import Post
from discorpus.schemas.tree import Edu, Node
from discorpus.trainers.generator.data.examples import Cutter
from discorpus.trainers.generator.plans.plan import PlannedText
from discorpus.trainers.generator.plans.sentences import closed, opened, starts_sentence

SHORT_EDUS = 8
RARE = 0.03
"""A relation with this share of the nodes, or less, gets the full weight."""
EVENNESS = 0.75
"""At 0 relations would keep their shares, and at 1 they would all be drawn equally often."""
SURE = 0.7
"""A node with this confidence, or more, gets the full weight."""
WITHOUT_KEYPHRASES = 0.3
"""A short text's keyphrases give most of it away, and users name few."""


@dataclass(frozen=True)
class Mixture:
    """By default, whole posts alone."""

    rarities: dict[str, float] = field(default_factory=dict)
    whole: float = 1.0
    """The chance that a post is also taken whole."""

    @classmethod
    def fitted(cls, sample: Sequence[Post], posts: int, share: float) -> Self:
        """Short subtrees get about `share` of the text. `sample` is drawn from a corpus of `posts`."""
        counts: dict[str, float] = defaultdict(float)
        for node in (node for post in sample for node in _short_nodes(post) if node.confidence):
            counts[node.relation] += _sureness(node)
        if not (share and counts):
            return cls()
        mixture = cls(
            {name: min(RARE * sum(counts.values()) / each, 1) ** EVENNESS for name, each in counts.items()}
        )
        short = sum(
            weight * (post.edus[node.last].end - post.edus[node.first].start)
            for post in sample
            for node, weight in mixture._weighted(post)
        )
        whole = short * (1 - share) / share / sum(len(post.text) for post in sample)
        # A small corpus has no text to spare.
        return replace(mixture, whole=max(whole, len(sample) / posts))

    def examples(self, post: Post, cutter: Cutter, chance: random.Random) -> Iterator[PlannedText]:
        if chance.random() < self.whole:
            yield from map(as_sentences, cutter.examples(post, chance))
        drawn = [(node.first, node.last) for node, weight in self._weighted(post) if chance.random() < weight]
        spans = [span for span in drawn if cutter.fits(post, *span)]
        for (first, _), example in zip(spans, cutter.pieces(post, spans, chance), strict=True):
            plan = example.plan
            if chance.random() < WITHOUT_KEYPHRASES:
                plan = replace(plan, keyphrases=())
            # Only a post's opening answers its title.
            yield as_sentences(example._replace(plan=replace(plan, title="") if first else plan))

    def _weighted(self, post: Post) -> Iterator[tuple[Node, float]]:
        """Each short subtree that starts a sentence, with its chance of being drawn."""
        nodes = _short_nodes(post) if self.rarities else []
        worth = [self.rarities.get(node.relation, 1) * _sureness(node) for node in nodes]
        for at, node in enumerate(nodes):
            if starts_sentence(post, node.first):
                yield node, fmean(worth[at : at + node.last - node.first])  # Its descendants follow it.


def as_sentences(example: PlannedText) -> PlannedText:
    """A piece of a post can start after a comma, or end at one. Its model should do neither."""
    text = opened(example.text)
    if (dropped := len(example.text) - len(text)) >= example.edus[0].end:
        text, dropped = example.text, 0
    edus = [Edu(max(start - dropped, 0), end - dropped) for start, end in example.edus]
    text = text[: edus[-1].start] + closed(text[edus[-1].start :])
    return example._replace(text=text, edus=[*edus[:-1], Edu(edus[-1].start, len(text))])


def _sureness(node: Node) -> float:
    """Squared, since a text teaches a relation best if it shows it plainly."""
    return min(node.confidence / SURE, 1) ** 2


def _short_nodes(post: Post) -> list[Node]:
    return [node for node in post.tree if node.last - node.first < SHORT_EDUS]
