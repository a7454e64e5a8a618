"""From a treebank's nodes, which may have any number of children, to a binary tree."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.tree import Discourse, Edu, Node

Span = tuple[int, int]
"""The first and last EDU of a subtree."""


class NoSingleTreeError(DiscorpusError):
    """The file is well formed, but its annotation is not one tree over all of its EDUs."""


class Child(NamedTuple):
    span: Span
    relation: str
    is_nucleus: bool


class TreeBuilder:
    """Collects nodes from the leaves upwards."""

    def __init__(self) -> None:
        self.nodes: dict[Span, tuple[int, str, str]] = {}

    def join(self, children: Sequence[Child]) -> Span:
        """Put `children` under one node, branching to the right, and return its span.

        Nuclei are joined first, then the satellites after them, then the satellites before them.
        """
        children = sorted(children)
        for left, right in pairwise(child.span for child in children):
            if left[1] + 1 != right[0]:
                raise NoSingleTreeError(
                    f"it joins EDUs {left[1] + 1} and {right[0] + 1}, which are not neighbours"
                )
        nuclei = [index for index, child in enumerate(children) if child.is_nucleus]
        if not nuclei or nuclei[-1] - nuclei[0] >= len(nuclei):
            cause = "a satellite between its nuclei" if nuclei else "no nucleus"
            raise NoSingleTreeError(f"the node that starts at EDU {children[0].span[0] + 1} has {cause}")
        span = children[nuclei[-1]].span
        for index in reversed(nuclei[:-1]):
            span = self.add(children[index].span, span, children[index].relation, "NN")
        for child in children[nuclei[-1] + 1 :]:
            span = self.add(span, child.span, child.relation, "NS")
        for child in reversed(children[: nuclei[0]]):
            span = self.add(child.span, span, child.relation, "SN")
        return span

    def add(self, left: Span, right: Span, relation: str, nuclearity: str) -> Span:
        if relation.lower() in ("", "span"):
            raise NoSingleTreeError(f"the link between EDUs {left[1] + 1} and {right[0] + 1} has no relation")
        self.nodes[left[0], right[1]] = left[1], relation, nuclearity
        return left[0], right[1]

    def finish(self, segments: Sequence[str]) -> Discourse:
        """The tree over `segments`, whose white space is kept; a space is put between any that touch."""
        if not segments:
            raise NoSingleTreeError("it has no EDUs")
        parts: list[str] = []
        edus, length = [], 0
        for number, segment in enumerate(segments, 1):
            if not segment.strip():
                raise NoSingleTreeError(f"EDU {number} has no text")
            if not parts:
                segment = segment.lstrip()
            elif not (parts[-1][-1].isspace() or segment[0].isspace()):
                segment = " " + segment
            edus.append(Edu(length + len(segment) - len(segment.lstrip()), length + len(segment.rstrip())))
            parts.append(segment)
            length += len(segment)

        tree = []
        pending = [(0, len(edus) - 1, "")]
        while pending:
            first, last, path = pending.pop()
            if first == last:
                continue
            if (first, last) not in self.nodes:
                raise NoSingleTreeError(f"no one tree joins its {len(edus)} EDUs")
            split, relation, nuclearity = self.nodes[first, last]
            tree.append(Node(first, split, last, path, relation, nuclearity))
            pending += [(split + 1, last, path + "R"), (first, split, path + "L")]
        return Discourse("".join(parts).rstrip(), edus, tree)


def children_of(node: Node) -> tuple[Child, Child]:
    """A binary node's children as treebanks label them: the nucleus of a satellite is a `span`."""
    left, right = node.nuclearity[0], node.nuclearity[1]
    return (
        Child((node.first, node.split), "span" if right == "S" else node.relation, left == "N"),
        Child((node.split + 1, node.last), "span" if left == "S" else node.relation, right == "N"),
    )


def leaves_first(dependents: dict[str, list[str]], roots: Sequence[str]) -> list[str]:
    """All that hangs from `roots`, each after its own dependents. A cycle hangs from no root."""
    order = list(roots)
    for name in order:
        order += dependents.get(name, ())
    return order[::-1]
