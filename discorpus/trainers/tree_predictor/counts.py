"""The baseline predictor: smoothed counts of each child's label, given its parent's. It needs no torch."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from discorpus.schemas.errors import check_format
from discorpus.schemas.release.reader import Release
from discorpus.schemas.subtrees import maximal_subtrees
from discorpus.schemas.tree import Node
from discorpus.trainers.harness.runs import read_json, write_json
from discorpus.trainers.post_runs import shuffled_posts
from discorpus.trainers.settings import MOST_EDUS
from discorpus.trainers.tree_predictor.growth import LEAF, Growth, Opening, Predictor, choices

FORMAT_VERSION = 1
COUNTS_FILE = "tree-counts.json"
SMOOTHING = 5
"""How many observations each context borrows from the wider one."""


class CountTable(Predictor):
    def __init__(self, trees: Iterable[Sequence[Node]] = (), most_edus: int = MOST_EDUS) -> None:
        self.most_edus = most_edus
        self._sizes: Counter[int] = Counter()
        counts: dict[str, list[int]] = defaultdict(lambda: [0] * (LEAF + 1))
        for tree in trees:
            self._sizes[len(tree) + 1] += 1
            for opening, choice in choices(tree):
                for context in _contexts(opening):
                    counts[context][choice] += 1
        self._counts = {context: np.array(row) for context, row in counts.items()}

    def chances(self, opening: Opening) -> np.ndarray:
        chances = np.full(LEAF + 1, 1 / (LEAF + 1))
        for context in _contexts(opening):
            if (counts := self._counts.get(context)) is not None:
                chances = (counts + SMOOTHING * chances) / (counts.sum() + SMOOTHING)
        return chances

    def sample(
        self, edus: int | None = None, relations: Sequence[str] = (), seed: int | None = None
    ) -> tuple[Node, ...]:
        """A tree that holds each of `relations`. Without `edus`, its size is drawn from the corpus's."""
        chance = random.Random(seed)
        if edus is None:
            sizes = range(min(max(len(relations), 1) + 1, self.most_edus), self.most_edus + 1)
            (edus,) = chance.choices(sizes, [self._sizes[size] + 0.01 for size in sizes])
        growth = Growth(edus, self.most_edus, relations)
        while opening := growth.opening:
            growth.draw(self.chances(opening), chance)
        return growth.tree(chance)

    def _trees(
        self, prompts: Sequence[str], sizes: list[int | None], relations: Sequence[str], chance: random.Random
    ) -> list[tuple[Node, ...]]:
        """The prompts make no difference."""
        return [self.sample(size, relations, chance.getrandbits(64)) for size in sizes]

    def save(self, folder: Path) -> None:
        counts = {context: " ".join(map(str, row)) for context, row in self._counts.items()}
        stored = {"most_edus": self.most_edus, "sizes": self._sizes, "counts": counts}
        write_json(folder / COUNTS_FILE, {"format_version": FORMAT_VERSION, **stored})

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = read_json(folder / COUNTS_FILE)
        check_format(folder / COUNTS_FILE, stored, FORMAT_VERSION)
        table = cls((), stored["most_edus"])
        table._sizes = Counter({int(size): count for size, count in stored["sizes"].items()})
        table._counts = {context: np.array(row.split(), int) for context, row in stored["counts"].items()}
        return table


def _contexts(opening: Opening) -> tuple[str, ...]:
    """From wide to narrow."""
    place = f"{opening.path[-1:]} {opening.room if opening.left else 'none'}"
    return "", place, f"{place} {opening.parent}"


def titled_trees(
    release: Release, split: str, most_edus: int, posts: int, exclude: Collection[str] = ()
) -> Iterator[tuple[str, list[Node]]]:
    """The title and largest subtrees of up to `posts` random posts."""
    for post in islice(shuffled_posts(release, split, 0, exclude), posts):
        for piece in maximal_subtrees(post, most_edus, 2):
            yield post.title or "", piece.tree


def count_trees(release: Release, most_edus: int, posts: int, exclude: Collection[str] = ()) -> CountTable:
    return CountTable(
        (tree for _, tree in titled_trees(release, "train", most_edus, posts, exclude)), most_edus
    )
