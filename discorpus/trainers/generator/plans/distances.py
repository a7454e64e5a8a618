"""How closely the tree of a text follows the tree that was asked for (section 5 of the RSTGen paper)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from discorpus.schemas.tree import Node
from discorpus.trainers.generator.plans.plan import NULL

MOVE, UNPAIRED = 1, 3
_OTHER_SIDE = {"L": "R", "R": "L"}


class Distances(NamedTuple):
    simple: float
    """Positions alone."""
    complex: float
    """Positions and nuclearity."""
    complete: float
    """Positions, nuclearity and relations."""


class Recalled(NamedTuple):
    relation: str
    has_position: bool
    has_relation: bool


def edit_distances(asked: Sequence[Node], found: Sequence[Node]) -> Distances:
    """The cost of the edits between two trees, over the cost of building `asked`, which is not empty.

    A move carries no descendants, and a label that `asked` leaves open costs nothing.
    """
    left = {node.path: node for node in found}
    pairs = [(node, left.pop(node.path, None)) for node in asked]
    simple = nuclearity = relations = 0
    for node, partner in pairs:
        if partner is None and node.path:
            partner = left.pop(node.path[:-1] + _OTHER_SIDE[node.path[-1]], None)
            simple += MOVE * (partner is not None)
        if partner is None:
            simple += UNPAIRED
        else:
            nuclearity += node.nuclearity not in (NULL, partner.nuclearity)
            relations += node.relation not in (NULL, partner.relation)
    simple += UNPAIRED * len(left)
    whole = UNPAIRED * len(asked)
    return Distances(simple / whole, (simple + nuclearity) / whole, (simple + nuclearity + relations) / whole)


def recalled(asked: Sequence[Node], found: Sequence[Node]) -> Iterator[Recalled]:
    """What became of each relation that was asked for."""
    relations = {node.path: node.relation for node in found}
    for node in asked:
        if node.relation != NULL:
            yield Recalled(node.relation, node.path in relations, relations.get(node.path) == node.relation)
