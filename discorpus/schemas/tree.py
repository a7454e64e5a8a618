"""Binary RST trees over the elementary discourse units (EDUs) of a text."""

from dataclasses import dataclass
from typing import Any, NamedTuple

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


@dataclass(slots=True)
class Discourse:
    """A text, its EDUs in order, and its parent nodes in pre-order. One EDU has an empty tree."""

    text: str
    edus: list[Edu]
    tree: list[Node]

    @staticmethod
    def from_dict(values: dict[str, Any]) -> "Discourse":
        """From plain values, named as the columns of a release are."""
        edus, tree = [Edu(**edu) for edu in values["edus"]], [Node(**node) for node in values["tree"]]
        return Discourse(values["text"], edus, tree)
