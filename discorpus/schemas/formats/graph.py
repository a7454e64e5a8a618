"""A tree as a networkx graph."""

from typing import TYPE_CHECKING

from discorpus.schemas.formats.binarise import children_of
from discorpus.schemas.tree import Discourse

if TYPE_CHECKING:
    import networkx as nx


def to_networkx(discourse: Discourse) -> nx.DiGraph:
    """Each node is the `(first, last)` EDUs that it covers, and edges lead from parents to children.

    All nodes have `start` and `end` in the graph's `text`. Parents have `relation`, `nuclearity`,
    `confidence` and any `label`, and EDUs have `text`. An edge has its child's `role` (N or S) and
    `relation`.
    """
    import networkx as nx

    edus = discourse.edus
    graph = nx.DiGraph(text=discourse.text)
    for node in discourse.tree:
        span = node.first, node.last
        graph.add_node(span, relation=node.relation, nuclearity=node.nuclearity, confidence=node.confidence)
        if node.label:  # GraphML and its like cannot store None.
            graph.nodes[span]["label"] = node.label
        for child, role in zip(children_of(node), node.nuclearity, strict=True):
            graph.add_edge(span, child.span, role=role, relation=child.relation)
    for number, (start, end) in enumerate(edus):
        graph.add_node((number, number), text=discourse.text[start:end])
    for (first, last), attributes in graph.nodes.items():
        attributes.update(start=edus[first].start, end=edus[last].end)
    return graph
