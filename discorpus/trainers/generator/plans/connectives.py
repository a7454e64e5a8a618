"""The words that open an EDU to signal its relation, counted in the training corpus and in GUM.

`connectives.json`, beside this file, has the counts of GUM's train split (Zeldes 2017; its labels are
CC BY 4.0). `scripts/count_connectives.py` makes it.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

from discorpus.schemas.errors import check_format
from discorpus.schemas.relations import FINE_LABELS, agrees
from discorpus.schemas.tree import NUCLEARITIES, Discourse, Node
from discorpus.trainers.generator.plans.breaks import count_breaks
from discorpus.trainers.generator.plans.plan import NULL
from discorpus.trainers.generator.plans.sentences import starts_sentence
from discorpus.trainers.harness.runs import read_json, write_json

FORMAT_VERSION = 1
CONNECTIVES_FILE = "connectives.json"
SHIPPED = Path(__file__).parent
LEAST_POSTS, MOST_CONNECTIVES = 3, 30
LEAST_PRECISION = 0.2
"""Of the EDUs that open with some words, the share that must have the relation for the words to signal it."""
_WORD = r"[^\W\d_]+(?:['’]\w+)?(?=[ ,]|$)"
_FIRST_WORDS = re.compile(rf"({_WORD})(?: {_WORD})?")


class Cue(NamedTuple):
    """The openings that would signal the node with this split."""

    split: int
    weights: dict[str, float]


@dataclass
class ConnectiveTable:
    """Besides the PDTB's connectives it finds other cues, such as the "I think" of an Attribution."""

    weights: dict[str, dict[str, float]] = field(default_factory=dict)
    """For a key such as `Condition:SN left`, how well each opening signals it. Case is kept."""
    labels: dict[str, int] = field(default_factory=dict)
    """How often each fine label occurs with each nuclearity, by keys such as `causal-result:NS`."""
    breaks: dict[str, float] = field(default_factory=dict)
    """A full stop is a signal too. These are from `count_breaks`."""

    @classmethod
    def count(cls, posts: Sequence[Discourse]) -> Self:
        uses: Counter[str] = Counter()
        signals: dict[str, Counter[str]] = defaultdict(Counter)
        posts_with: Counter[tuple[str, str]] = Counter()
        labels: Counter[str] = Counter()
        for post in posts:
            openings = _openings(post)
            uses.update(words for each in openings for words in each)
            labels.update(f"{node.label}:{node.nuclearity}" for node in post.tree if node.label)
            signalled = dict.fromkeys(  # Nested nodes can start at one EDU, which counts once.
                (f"{name}:{node.nuclearity} {side}", edu)
                for node in post.tree
                for edu, side in _places(node, starts_sentence(post, node.split + 1))
                for name in filter(None, (node.relation, node.label))
            )
            for key, edu in signalled:
                signals[key].update(openings[edu])
            posts_with.update({(key, words) for key, edu in signalled for words in openings[edu]})
        for (key, words), count in posts_with.items():
            if count < LEAST_POSTS:  # One writer's habit, or a name.
                del signals[key][words]
        weights = {key: _weights(counts, uses) for key, counts in sorted(signals.items())}
        return cls({key: each for key, each in weights.items() if each}, dict(labels), count_breaks(posts))

    def cues(self, tree: Sequence[Node], edu: int, breaks: Sequence[bool | None]) -> list[Cue]:
        """What can signal the plan's nodes at the start of an EDU, in text order: "but", "if", "I think".

        `breaks` says which EDUs end a sentence. A fine label's own openings come before its class's.
        """
        cues = []
        for node in tree:
            weights: dict[str, float] = {}
            for nuclearity in NUCLEARITIES if node.nuclearity == NULL else (node.nuclearity,):
                for place, side in _places(node._replace(nuclearity=nuclearity), bool(breaks[node.split])):
                    if place == edu:
                        keys = (f"{name}:{nuclearity} {side}" for name in (node.label, node.relation))
                        weights |= next((self.weights[key] for key in keys if key in self.weights), {})
            if weights:
                cues.append(Cue(node.split, weights))
        return cues

    def place_of(self, connective: str, tree: Sequence[Node]) -> int:
        """The EDU whose relation the connective signals best or, failing that, the tree's second half."""
        words = connective.lower().split()
        forms = " ".join(words), *words[:1]
        weights = {
            edu: sum(
                weight
                for cue in self.cues(tree, edu, [False] * len(tree))
                for opening, weight in cue.weights.items()
                if opening.lower() in forms
            )
            for edu in (tree[0].split + 1, *range(len(tree) + 1))
        }
        return max(weights, key=weights.__getitem__)

    def with_shipped(self) -> Self:
        """GUM's connectives fill in for a small corpus, and for one without fine labels."""
        shipped = self.load(SHIPPED)
        weights = {
            key: shipped.weights.get(key, {}) | self.weights.get(key, {})
            for key in shipped.weights | self.weights
        }
        labels, breaks = shipped.labels | self.labels, shipped.breaks | self.breaks
        return replace(self, weights=weights, labels=labels, breaks=breaks)

    def with_labels(
        self, tree: Sequence[Node], labels: Iterable[str], chance: random.Random
    ) -> tuple[Node, ...]:
        """Give each fine label to a node of its class, with a nuclearity that the label can have."""
        nodes = list(tree)
        for label in labels:
            relation = FINE_LABELS[label]
            at = next(at for at, node in enumerate(nodes) if node.relation == relation and not node.label)
            possible = [each for each in NUCLEARITIES if agrees(label, relation, each)]
            counts = [self.labels.get(f"{label}:{each}", 0) + 0.1 for each in possible]
            nodes[at] = nodes[at]._replace(label=label, nuclearity=chance.choices(possible, counts)[0])
        return tuple(nodes)

    def save(self, folder: Path) -> None:
        write_json(folder / CONNECTIVES_FILE, {"format_version": FORMAT_VERSION, **vars(self)})

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Empty for a generator of format 1, which has none."""
        if not (file := folder / CONNECTIVES_FILE).exists():
            return cls()
        check_format(file, stored := read_json(file), FORMAT_VERSION)
        return cls(stored["weights"], stored["labels"], stored["breaks"])


def _places(node: Node, is_break: bool) -> Iterator[tuple[int, str]]:
    """The EDUs whose first words can signal the node: "X because Y" on the right, "If X, Y" on the left."""
    yield node.split + 1, "right"
    if node.nuclearity == "SN":
        yield node.first, "left sentence" if is_break else "left"


def _openings(post: Discourse) -> list[list[str]]:
    """For each EDU, its first word, its first two, and the connective that the parser found there."""
    connectives = {each.start: post.text[each.start : each.end] for each in post.connectives}
    openings = []
    for start, end in post.edus:
        words = _FIRST_WORDS.match(post.text, start, end)
        found = (words[1], words[0], connectives.get(start)) if words else ()
        openings.append(list(dict.fromkeys(filter(None, found))))
    return openings


def _weights(counts: Counter[str], uses: Counter[str]) -> dict[str, float]:
    """A weight favours precise signals. The language model will say how likely their first word is."""
    precise = {
        words: precision
        for words, count in counts.most_common()
        if (precision := count / (uses[words] + 1)) >= LEAST_PRECISION
    }
    weights = {}
    for words, precision in precise.items():
        first = words.split()[0]
        # "because I" adds nothing to "because", but "even though" does to "even".
        if words == first or precision > 1.5 * precise.get(first, 0):
            weights[words] = round(precision**2 * uses[words] / max(uses[first], uses[words]), 5)
    return dict(list(weights.items())[:MOST_CONNECTIVES])
