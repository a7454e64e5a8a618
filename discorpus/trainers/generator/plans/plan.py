"""The shape and content that a text is asked to have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.relations import FINE_LABELS
from discorpus.schemas.subtrees import check_discourse
from discorpus.schemas.tree import NUCLEARITIES, RELATIONS, Discourse, Edu, Node
from discorpus.trainers.tree_predictor.growth import check_size

NULL = "Null"
"""The relation or nuclearity of a node that leaves it to the model."""
RELATION_NUMBERS = {name: number for number, name in enumerate((NULL, *RELATIONS))}
NUCLEARITY_NUMBERS = {name: number for number, name in enumerate((NULL, *NUCLEARITIES))}
FINE_LABEL_NUMBERS = {name: number for number, name in enumerate((None, *FINE_LABELS))}
"""Trained models number them in this order."""


class Phrase(NamedTuple):
    """A keyphrase for EDU number `edu`, counted from 0, or for anywhere."""

    text: str
    edu: int | None = None


@dataclass(frozen=True)
class Plan:
    """Every part is optional."""

    tree: Sequence[Node] = ()
    """Parent nodes in pre-order, as in a release."""
    keyphrases: Sequence[Phrase] = ()
    """Best first."""
    title: str = ""
    claim: str = ""
    prefix: str = ""
    """The text's opening words."""
    connectives: Sequence[Phrase] = ()
    """Words such as "even though", each with the EDU that it must open."""

    @property
    def edus(self) -> int | None:
        return len(self.tree) + 1 if self.tree else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "edus": self.edus,
            "tree": [_node_values(node) for node in self.tree],
            "keyphrases": [phrase._asdict() for phrase in self.keyphrases],
            "title": self.title,
            "claim": self.claim,
            "prefix": self.prefix,
            "connectives": [phrase._asdict() for phrase in self.connectives],
        }

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Plan:
        return cls(
            tuple(Node(**node) for node in values.get("tree", ())),
            tuple(Phrase(phrase["text"], phrase.get("edu")) for phrase in values.get("keyphrases", ())),
            values.get("title") or "",
            values.get("claim") or "",
            values.get("prefix") or "",
            tuple(Phrase(**phrase) for phrase in values.get("connectives", ())),
        )


def _node_values(node: Node) -> dict[str, Any]:
    """A plan has no use for the parser's confidence."""
    return {name: value for name, value in node._asdict().items() if name != "confidence"}


class PlannedText(NamedTuple):
    """A post, or a subtree of a long one, with the plan that it fulfils."""

    id: str
    """The post's."""
    plan: Plan
    text: str
    edus: Sequence[Edu]


def leaf_paths(tree: Sequence[Node]) -> list[str]:
    """The path from the root to each EDU."""
    paths = [""] * (len(tree) + 1)
    for node in tree:
        if node.first == node.split:
            paths[node.first] = node.path + "L"
        if node.split + 1 == node.last:
            paths[node.last] = node.path + "R"
    return paths


def check_plan(plan: Plan, most_edus: int, first_edu: int = 1) -> None:
    """Everything but the lengths in tokens. Messages count EDUs from `first_edu`."""
    if plan.edus:
        check_size(plan.edus, most_edus)
        _check_tree(plan.tree)
    opened = [phrase.edu for phrase in plan.connectives if isinstance(phrase, Phrase)]
    if None in opened or len(set(opened)) < len(opened):
        raise DiscorpusError("Each connective needs an EDU of its own. Give its place, as in because@2.")
    phrases = [("keyphrase", each) for each in plan.keyphrases]
    for kind, phrase in phrases + [("connective", each) for each in plan.connectives]:
        if not isinstance(phrase, Phrase):
            raise DiscorpusError(f"The {kind} {phrase!r:.60} is not a Phrase. Write Phrase(text, edu).")
        if not phrase.text.strip():
            raise DiscorpusError(f"A {kind} is empty. Leave it out.")
        if phrase.edu is not None and not 0 <= phrase.edu < (plan.edus or 0):
            tree = (
                f"the tree has EDUs {first_edu} to {len(plan.tree) + first_edu}"
                if plan.edus
                else "the plan has no tree"
            )
            raise DiscorpusError(
                f"The {kind} {phrase.text!r:.60} is placed in EDU {phrase.edu + first_edu}, but {tree}. "
                "Change the tree or the place, or leave the place out."
            )


def _check_tree(tree: Sequence[Node]) -> None:
    for number, node in enumerate(tree):
        tables: list[dict[Any, int]] = [RELATION_NUMBERS, NUCLEARITY_NUMBERS, FINE_LABEL_NUMBERS]
        for label, known in zip((node.relation, node.nuclearity, node.label), tables, strict=True):
            if label not in known:
                raise DiscorpusError(
                    f"Node {number} of the tree has the label {label!r}. "
                    f"Use one of {', '.join(filter(None, known))}."
                )
    edus = [Edu(number, number + 1) for number in range(len(tree) + 1)]
    try:
        check_discourse(Discourse("x" * len(edus), edus, [node._replace(nuclearity="NN") for node in tree]))
    except ValueError as error:
        raise DiscorpusError(f"The tree is malformed. {error}.") from error
