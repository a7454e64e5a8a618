"""A tree as a breadth-first series of choices: for each child, a label, or that it is an EDU."""

import math
import random
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.relations import relation_class
from discorpus.schemas.tree import LABEL_NUMBERS, LABELS, NUCLEARITIES, Node

LEAF = START = len(LABELS)
"""As a choice, an EDU; as a parent, the one that the root lacks."""


class Opening(NamedTuple):
    """A child that is yet to be chosen."""

    parent: int
    path: str
    waiting: int
    """How many openings there are, this one included."""
    left: int
    """How many parent nodes are still to come."""

    @property
    def room(self) -> int | None:
        """The rounded log of the nodes for each opening, which tells a clause's place from a paragraph's."""
        return round(math.log2(self.left / self.waiting)) if self.left else None


def choices(tree: Sequence[Node]) -> list[tuple[Opening, int]]:
    """The choices that grow `tree`."""
    labels = {node.path: LABEL_NUMBERS[node.relation, node.nuclearity] for node in tree}
    growth = Growth(len(tree) + 1, len(tree) + 1)
    made = []
    while opening := growth.opening:
        made.append((opening, labels.get(opening.path, LEAF)))
        growth.take(made[-1][1])
    return made


def loss_given_size(opening: Opening, made: int, chances: np.ndarray) -> float:
    """The cross-entropy of a choice, among those that `Growth.draw` allows for a tree of known size."""
    if not opening.left:
        return 0.0
    allowed = chances[:LEAF] if opening.waiting == 1 else chances
    return -math.log(chances[made] / allowed.sum())


class Growth:
    """A tree being sampled, to exactly `edus` EDUs or, without that, to whatever size up to `most`."""

    def __init__(self, edus: int | None, most: int, relations: Sequence[str] = ()) -> None:
        self._required = [relation_class(name) for name in relations]
        if edus is not None:
            check_size(edus, most)
        self.has_size = edus is not None
        self._most = (edus or most) - 1
        self._least = self._most if edus else max(len(relations), 1)
        if len(relations) > self._most:
            raise DiscorpusError(
                f"{len(relations)} relations need {len(relations) + 1} EDUs, and the tree can have "
                f"{self._most + 1}. Ask for more EDUs or fewer relations."
            )
        self._open = deque([(START, "")])
        self._labels: dict[str, int] = {}
        self._chances: dict[str, np.ndarray] = {}

    @property
    def opening(self) -> Opening | None:
        return (
            Opening(*self._open[0], len(self._open), self._most - len(self._labels)) if self._open else None
        )

    def take(self, choice: int) -> None:
        _, path = self._open.popleft()
        if choice != LEAF:
            self._labels[path] = choice
            self._open += [(choice, path + "L"), (choice, path + "R")]

    def draw(self, chances: np.ndarray, chance: random.Random) -> None:
        """Choose by `chances`, but a leaf is forbidden too early, and forced once the size is reached."""
        if len(self._labels) == self._most:
            return self.take(LEAF)
        too_early = len(self._open) == 1 and len(self._labels) < self._least
        weights = chances[:LEAF] if too_early else chances
        self._chances[self._open[0][1]] = chances[:LEAF] / chances[:LEAF].sum()
        return self.take(chance.choices(range(len(weights)), weights.tolist())[0])

    def tree(self, chance: random.Random) -> tuple[Node, ...]:
        self._add_required(chance)
        sizes: dict[str, int] = {}
        for path in reversed(self._labels):  # Children were chosen after their parents.
            sizes[path] = sizes.get(path + "L", 1) + sizes.get(path + "R", 1)
        firsts, nodes = {"": 0}, []
        for path in sorted(self._labels):
            first, left = firsts[path], sizes.get(path + "L", 1)
            firsts |= {path + "L": first, path + "R": first + left}
            nodes.append(
                Node(first, first + left - 1, first + sizes[path] - 1, path, *LABELS[self._labels[path]])
            )
        return tuple(nodes)

    def _add_required(self, chance: random.Random) -> None:
        """A required relation that did not come up replaces a label, in proportion to its chance there."""
        spare = list(self._labels)
        missing = []
        for relation in self._required:
            if found := [path for path in spare if LABELS[self._labels[path]][0] == relation]:
                spare.remove(found[0])
            else:
                missing.append(relation)
        for relation in missing:
            options = [(path, LABEL_NUMBERS[relation, each]) for path in spare for each in NUCLEARITIES]
            path, label = chance.choices(options, [self._chances[path][label] for path, label in options])[0]
            self._labels[path] = label
            spare.remove(path)


class Predictor(ABC):
    def predict(
        self,
        prompts: Sequence[str],
        edus: Sequence[int | None] | None = None,
        relations: Sequence[str] = (),
        seed: int | None = None,
    ) -> list[tuple[Node, ...]]:
        """A tree for each prompt, holding each of `relations`. Without `edus`, the predictor picks sizes."""
        sizes = [size for _, size in zip(prompts, edus or [None] * len(prompts), strict=True)]
        return self._trees(prompts, sizes, relations, random.Random(seed))

    @abstractmethod
    def _trees(
        self, prompts: Sequence[str], sizes: list[int | None], relations: Sequence[str], chance: random.Random
    ) -> list[tuple[Node, ...]]: ...


def check_size(edus: int, most: int) -> None:
    if not 2 <= edus <= most:
        raise DiscorpusError(
            f"The tree has {edus:,} EDU{'s' * (edus != 1)}, and this model takes 2 to {most}. "
            "Ask for a size in that range, and write a longer text in parts."
        )
