"""How clearly connectives signal a relation (Asr and Demberg 2013)."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from discorpus.schemas.connectives.example import NONE

Pair = tuple[str, str]


class Cells:
    """The (relation, connective) pairs that can occur, so that a system's output is a vector of counts."""

    def __init__(self, pairs: Iterable[Pair]) -> None:
        self.index = {pair: at for at, pair in enumerate(sorted(set(pairs)))}
        relations, self._relation = np.unique([pair[0] for pair in self.index], return_inverse=True)
        connectives, self._connective = np.unique([pair[1] for pair in self.index], return_inverse=True)
        self.relations: list[str] = relations.tolist()
        self._by_relation = self._relation[:, None] == np.arange(len(relations))
        self._by_connective = self._connective[:, None] == np.arange(len(connectives))
        self._explicit = np.array([connective != NONE for _, connective in self.index])

    def counts(self, pairs: Iterable[Pair]) -> np.ndarray:
        counted = Counter(pairs)
        return np.array([counted[pair] for pair in self.index], dtype=float)

    def markedness(self, counts: np.ndarray) -> np.ndarray:
        """A score for each relation, from each row of counts. Implicit items stay in every denominator."""
        total = counts.sum(-1, keepdims=True)
        of_relation = (counts @ self._by_relation)[..., self._relation]
        of_connective = (counts @ self._by_connective)[..., self._connective]
        with np.errstate(divide="ignore", invalid="ignore"):
            npmi = np.log(counts * total / (of_relation * of_connective)) / np.log(total / counts)
            terms = counts / of_relation * (np.where(counts == total, 1, npmi) + 1) / 2
        return np.where((counts > 0) & self._explicit, terms, 0) @ self._by_relation


def markedness(relations: Sequence[str], connectives: Sequence[str]) -> dict[str, float]:
    pairs = list(zip(relations, connectives, strict=True))
    cells = Cells(pairs)
    return dict(zip(cells.relations, cells.markedness(cells.counts(pairs)).tolist(), strict=True))
