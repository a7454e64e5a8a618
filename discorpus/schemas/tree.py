"""Binary RST trees over the elementary discourse units (EDUs) of a text, and its connectives."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from discorpus.schemas.errors import DiscorpusError

RELATIONS = (
    "Attribution",
    "Background",
    "Cause",
    "Comparison",
    "Condition",
    "Contrast",
    "Elaboration",
    "Enablement",
    "Evaluation",
    "Explanation",
    "Joint",
    "Manner-Means",
    "Topic-Comment",
    "Summary",
    "Temporal",
    "Topic-Change",
    "Same-Unit",
    "Textual-Organization",
)
NUCLEARITIES = ("NN", "NS", "SN")
LABELS = tuple((relation, nuclearity) for relation in RELATIONS for nuclearity in NUCLEARITIES)
"""Trained models and stored counts number their labels in this order."""
LABEL_NUMBERS = {label: number for number, label in enumerate(LABELS)}


class Edu(NamedTuple):
    """A half-open range of code points, with no white space at either end."""

    start: int
    end: int


class Node(NamedTuple):
    """A parent covering EDUs `first..last` inclusive, whose left child covers `first..split`."""

    first: int
    split: int
    last: int
    path: str
    """The `L` and `R` steps from the root."""
    relation: str
    nuclearity: str
    confidence: float = 1.0
    label: str | None = None
    """One of `relations.FINE_LABELS`, or None from a parser that has not learnt them."""


class Connective(NamedTuple):
    """A PDTB-style relation. Each `start` and `end` is a half-open range of code points.

    An implicit relation has no words of its own, so its range is the empty one before its later argument.
    """

    start: int
    end: int
    sense: str
    arg1_start: int
    arg1_end: int
    arg2_start: int
    arg2_end: int
    confidence: float = 1.0

    @property
    def is_explicit(self) -> bool:
        return self.start < self.end


@dataclass(slots=True)
class Discourse:
    """A text, its EDUs in order, and its parent nodes in pre-order. One EDU has an empty tree."""

    text: str
    edus: list[Edu]
    tree: list[Node]
    connectives: list[Connective] = field(default_factory=list, kw_only=True)
    """In text order."""

    @staticmethod
    def from_dict(values: dict[str, Any]) -> Discourse:
        """From plain values, named as the columns of a release are."""
        edus, tree = [Edu(**edu) for edu in values["edus"]], [Node(**node) for node in values["tree"]]
        connectives = [Connective(**each) for each in values.get("connectives") or ()]
        return Discourse(values["text"], edus, tree, connectives=connectives)

    def with_fine_labels(self) -> Self:
        """A copy with each node's label as its `relation`, for printing, drawing or writing a tree file."""
        tree = [node._replace(relation=node.label) for node in self.tree if node.label]
        if len(tree) < len(self.tree):
            raise DiscorpusError(
                "This tree has no fine labels. Parse its text with a shipped parser, or with one that has "
                "learnt GUM's labels."
            )
        return replace(self, tree=tree)

    def signal(self, node: Node) -> Connective | None:
        """The connective that signals a node: an explicit one if there is one, and the surest of several.

        A connective belongs to the lowest node that holds both the end of its earlier argument and the
        start of its later one.
        """
        start, end = self.edus[node.first].start, self.edus[node.last].end
        middle = self.edus[node.split + 1].start
        across = (
            each
            for each in self.connectives
            if start
            < min(each.arg1_end, each.arg2_end)
            <= middle
            <= max(each.arg1_start, each.arg2_start)
            < end
        )
        return max(across, key=lambda each: (each.is_explicit, each.confidence), default=None)
