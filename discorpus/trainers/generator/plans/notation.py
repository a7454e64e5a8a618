"""Trees in brackets, such as `(Contrast:NN _ (Attribution:SN _ _))`, where `_` is an EDU."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.relations import FINE_LABELS, agrees, relation_class, spelling
from discorpus.schemas.tree import NUCLEARITIES, RELATIONS, Node
from discorpus.trainers.generator.plans.plan import NULL

EXAMPLE = "(Contrast:NN _ (Attribution:SN _ _))"
ANY = "?"
MAX_CHARACTERS = 20_000
# A label is the word straight after a bracket, unless that word is an EDU.
_TOKEN = re.compile(r"\(\s*(?P<label>[^\s()_][^\s()]*)?|\)|_|[^\s()]+")
# A fine label goes by its whole name or its second half, unless that is also a class's, as Contrast is.
_FINE_NAMES = {
    spelling(name): label
    for label in FINE_LABELS
    for name in (label, label.partition("-")[2])
    if spelling(name) not in map(spelling, RELATIONS)
    and sum(other.endswith(f"-{name}") for other in FINE_LABELS) <= 1
}


@dataclass
class _Bracket:
    place: int
    labels: tuple[str, str, float, str | None]
    first: int
    path: str
    ends: list[int] = field(default_factory=list)
    """The last EDU of each child so far."""


def read_brackets(notation: str) -> tuple[Node, ...]:
    """A label is `Relation:Nuclearity`. Either half may be `?` or left out, which leaves it to the model."""
    if len(notation) > MAX_CHARACTERS:
        raise DiscorpusError(f"The tree is longer than {MAX_CHARACTERS:,} characters. Give a smaller one.")
    nodes: list[Node] = []
    unclosed: list[_Bracket] = []
    edus = 0
    for token in _TOKEN.finditer(notation):
        word, place = token[0], token.start()
        if not unclosed and (nodes or word[0] != "("):
            raise _malformed(place, f"{word!r:.40} is outside the outermost brackets")
        if word[0] == "(":
            path = unclosed[-1].path + ("R" if unclosed[-1].ends else "L") if unclosed else ""
            unclosed.append(_Bracket(place, _labels(token["label"] or ANY, place), edus, path))
            continue
        if word == "_":
            edus += 1
        elif word == ")":
            closed = unclosed.pop()
            if len(closed.ends) != 2:
                raise _malformed(closed.place, f"this bracket needs 2 children, and has {len(closed.ends)}")
            nodes.append(Node(closed.first, closed.ends[0], closed.ends[1], closed.path, *closed.labels))
        else:
            raise _malformed(place, f"{word!r:.40} stands where _ or a bracket should")
        if unclosed:
            unclosed[-1].ends.append(edus - 1)
    if unclosed:
        raise _malformed(unclosed[-1].place, "this bracket is never closed")
    if not nodes:
        raise _malformed(0, "it is empty")
    return tuple(sorted(nodes, key=lambda node: node.path))


def write_brackets(tree: Sequence[Node]) -> str:
    edus = ["_"] * (len(tree) + 1)
    for node in reversed(tree):
        relation = ANY if node.relation == NULL else node.label or node.relation
        label = relation if node.nuclearity == NULL else f"{relation}:{node.nuclearity}"
        edus[node.first] = f"({label} {edus[node.first]}"
        edus[node.last] += ")"
    return " ".join(edus)


def fine_label(name: str, nuclearity: str = NULL) -> str | None:
    """The fine label that a relation's name stands for, if there is one that allows this nuclearity."""
    label = _FINE_NAMES.get(spelling(name))
    return label if label and (nuclearity == NULL or agrees(label, FINE_LABELS[label], nuclearity)) else None


def relation_names(notation: str) -> list[str]:
    """As they are written."""
    names = ((token["label"] or "").partition(":")[0] for token in _TOKEN.finditer(notation))
    return [name for name in names if name not in (ANY, "")]


def _labels(label: str, place: int) -> tuple[str, str, float, str | None]:
    """The last fields of a `Node`."""
    name, _, nuclearity = label.partition(":")
    if nuclearity.upper() not in (*NUCLEARITIES, ANY, ""):
        raise _malformed(place, f"the nuclearity {nuclearity!r:.40} is not {', '.join(NUCLEARITIES)} or ?")
    try:
        relation = NULL if name in (ANY, "") else relation_class(name)
    except DiscorpusError as error:
        raise DiscorpusError(f"The tree is malformed at character {place + 1}. {error}") from error
    nuclearity = NULL if nuclearity in (ANY, "") else nuclearity.upper()
    return relation, nuclearity, 1.0, fine_label(name, nuclearity)


def _malformed(place: int, cause: str) -> DiscorpusError:
    return DiscorpusError(
        f"The tree is malformed at character {place + 1}: {cause}. Write it like {EXAMPLE}."
    )
