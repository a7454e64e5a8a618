"""Checking trees, and cutting them into smaller ones. Nothing here recurses."""

from collections.abc import Callable, Iterable
from itertools import accumulate, pairwise

from discorpus.schemas.tree import NUCLEARITIES, Connective, Discourse, Edu, Node


def subtree(discourse: Discourse, first: int, last: int) -> Discourse:
    """The node over EDUs `first..last`, or the one EDU, as a discourse with its own text and root."""
    tree = discourse.tree
    if not 0 <= first <= last < len(discourse.edus):
        raise ValueError(f"EDUs {first}..{last} are not among the {len(discourse.edus)} of this text")
    nodes = []
    if first < last:
        index = 0
        while index < len(tree) and (tree[index].first, tree[index].last) != (first, last):
            node = tree[index]
            index += 1 if first <= node.split else 1 + node.split - node.first
        if index >= len(tree):
            raise ValueError(f"No node covers exactly EDUs {first}..{last}")
        depth = len(tree[index].path)
        nodes = [
            Node(node.first - first, node.split - first, node.last - first, node.path[depth:], *node[4:])
            for node in tree[index : index + last - first]
        ]
    edus = discourse.edus[first : last + 1]
    offset = edus[0].start
    connectives = [
        Connective._make(
            [
                each.start - offset,
                each.end - offset,
                each.sense,
                *(at - offset for at in each[3:7]),
                each.confidence,
            ]
        )
        for each in discourse.connectives
        if offset <= min(each.arg1_start, each.arg2_start)
        and max(each.arg1_end, each.arg2_end) <= edus[-1].end
    ]
    return Discourse(
        discourse.text[offset : edus[-1].end],
        [Edu(start - offset, end - offset) for start, end in edus],
        nodes,
        connectives=connectives,
    )


def maximal_spans(discourse: Discourse, fits: Callable[[int, int], bool]) -> list[tuple[int, int]]:
    """The `(first, last)` EDUs of the largest subtrees for which `fits(first, last)` holds, in text order.

    They cover the text, except for single EDUs that do not fit.
    """
    splits = {(node.first, node.last): node.split for node in discourse.tree}
    pending = [(0, len(discourse.edus) - 1)] if discourse.edus else []
    spans = []
    while pending:
        first, last = pending.pop()
        if fits(first, last):
            spans.append((first, last))
        elif first < last:
            split = splits[first, last]
            pending += [(split + 1, last), (first, split)]
    return spans


def maximal_subtrees(discourse: Discourse, max_edus: int, min_edus: int = 1) -> list[Discourse]:
    """The largest subtrees of at most `max_edus` EDUs, in text order, keeping those of `min_edus` or more."""
    spans = maximal_spans(discourse, lambda first, last: last - first < max_edus)
    return [subtree(discourse, first, last) for first, last in spans if last - first + 1 >= min_edus]


def edus_over(text: str, segments: Iterable[str]) -> list[Edu]:
    """Where the segments lie in a text that differs from them only in white space."""
    offsets = [offset for offset, character in enumerate(text) if not character.isspace()]
    cuts = accumulate((sum(map(len, segment.split())) for segment in segments), initial=0)
    return [Edu(offsets[start], offsets[end - 1] + 1) for start, end in pairwise(cuts)]


def check_discourse(discourse: Discourse) -> None:
    """Raise `ValueError` unless the EDUs cover the text and the nodes are one binary tree over them."""
    text, covered = discourse.text, 0
    for number, (start, end) in enumerate(discourse.edus):
        if not covered <= start < end <= len(text):
            raise ValueError(f"EDU {number} ({start}..{end}) is empty, out of order or outside the text")
        if text[start].isspace() or text[end - 1].isspace():
            raise ValueError(f"EDU {number} starts or ends with white space")
        if text[covered:start].strip():
            raise ValueError(f"The text before EDU {number} is in no EDU")
        covered = end
    if text[covered:].strip():
        raise ValueError("The end of the text is in no EDU")

    if len(discourse.tree) != max(len(discourse.edus) - 1, 0):
        raise ValueError(f"{len(discourse.edus)} EDUs cannot have {len(discourse.tree)} parent nodes")
    expected = [(0, len(discourse.edus) - 1, "")]
    for number, node in enumerate(discourse.tree):
        if (node.first, node.last, node.path) != expected.pop() or not node.first <= node.split < node.last:
            raise ValueError(f"Node {number} is out of place in a binary tree in pre-order: {node}")
        if node.nuclearity not in NUCLEARITIES:
            raise ValueError(f"Node {number} has the unknown nuclearity {node.nuclearity!r}")
        children = (node.split + 1, node.last, node.path + "R"), (node.first, node.split, node.path + "L")
        expected += [child for child in children if child[0] < child[1]]
