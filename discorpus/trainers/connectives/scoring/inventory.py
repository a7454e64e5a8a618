"""Which connectives a corpus has, and with which senses."""

from collections import defaultdict
from collections.abc import Iterable

from discorpus.schemas.connectives.example import NONE, Example, at_depth
from discorpus.trainers.connectives.scoring.extraction import words

MISMATCHES = ("implicit", "sister", "minus_one", "minus_two", "minus_three")
NONSISTERS = MISMATCHES[2:]


class Inventory:
    """From all splits. It serves scoring, and no model learns from it."""

    def __init__(self, examples: Iterable[Example]) -> None:
        uses = {
            (each.sense, each.explicit, each.connective if each.explicit else each.head) for each in examples
        }
        self.connectives = {connective for _, explicit, connective in uses if explicit and words(connective)}
        """The forms that are written. Those suggested for implicit relations count only among sisters."""
        self._under: defaultdict[str, set[str]] = defaultdict(set)
        self._with: defaultdict[str, set[str]] = defaultdict(set)
        for sense, _, connective in uses:
            if connective:
                self._with[sense].add(connective)
                for depth in range(4):
                    self._under[at_depth(sense, depth)].add(connective)

    def mismatch(self, sense: str, prediction: str) -> str:
        """How far from the reference's sense a wrong prediction is."""
        if prediction == NONE:
            return "implicit"
        if prediction in self._with[sense]:
            return "sister"
        depth = sense.count(".") + 1
        for levels, name in enumerate(NONSISTERS, 1):
            if prediction in self._under[at_depth(sense, max(depth - levels, 0))]:
                return name
        return "minus_three"
