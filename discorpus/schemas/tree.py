"""Binary RST trees over the elementary discourse units (EDUs) of a text."""

from dataclasses import dataclass
from typing import NamedTuple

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


@dataclass(slots=True)
class Discourse:
    """A text, its EDUs in order, and its parent nodes in pre-order. One EDU has an empty tree."""

    text: str
    edus: list[Edu]
    tree: list[Node]
