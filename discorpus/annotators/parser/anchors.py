"""The places where a text may have a PDTB-style relation, and what the heads are told about them.

An *anchor* is a phrase that can be a connective or, for an implicit relation, the start of an EDU. Its
relation's arguments are looked for in a *window* of EDUs around the anchor's own.
"""

from typing import NamedTuple

import numpy as np

from discorpus.annotators.parser.analysis import Analysis
from discorpus.annotators.parser.config import SENTENCE_START
from discorpus.annotators.parser.inputs import edu_layout
from discorpus.annotators.parser.lexicon import Lexicon
from discorpus.annotators.parser.tagging import unit_starts
from discorpus.schemas.tree import LABELS

BEFORE, AFTER = 10, 7
OFFSETS = np.arange(-BEFORE, AFTER + 1)
IMPLICIT = 0
"""The lexicon's entry for an anchor without words."""
FACT_VALUES = 64
"""A *fact* is a whole number below this."""
TREELESS_FACTS = 3
"""The first facts of an EDU, and of a place in a window, owe nothing to the tree."""


class Anchors:
    """Those of a text with a tree: first the phrases, then the start of every EDU but the first."""

    def __init__(self, analysis: Analysis, lexicon: Lexicon) -> None:
        encoding, edu_words = analysis.encoding, analysis.edu_words
        self._analysis = analysis
        spans = zip(encoding.word_starts, encoding.word_ends, strict=True)
        phrases = list(lexicon.find([encoding.text[start:end].lower() for start, end in spans]))
        gaps = [(word, word, IMPLICIT) for word in edu_words[1:].tolist()]
        self.first_words, self.past_words, self.entries = np.array(phrases + gaps).T
        self.edus = np.asarray(edu_words.searchsorted(self.first_words, "right")) - 1
        self.edus[len(phrases) :] = np.arange(1, len(edu_words))
        self._sentence_words = unit_starts(encoding, analysis.word_scores[:, SENTENCE_START])
        self.sentences = self._sentence_words.searchsorted(edu_words, "right")
        """The number of each EDU's sentence."""
        self._tree = _tree_by_edu(analysis, self.sentences.tolist())

    def inputs(self) -> dict[str, np.ndarray]:
        """For the graph that judges anchors. An EDU is described with the node that splits before it."""
        encoding, states, _, edu_words, _, decisions = self._analysis
        pieces, tree = encoding.word_pieces, self._tree
        past_words = np.append(edu_words[1:], len(pieces))
        nodes = np.zeros((len(edu_words), len(decisions[0].state) + len(LABELS)), np.float32)
        nodes[[node.split + 1 for node in decisions]] = node_rows(self._analysis)
        layout = edu_layout(encoding, edu_words)
        edu_facts = [
            layout.before,
            self.sentences > np.concatenate([[0], self.sentences[:-1]]),
            _size(past_words - edu_words),
            _size(tree.left_size),
            _size(tree.right_size),
            tree.label,
            tree.role,
            tree.opens.clip(max=4),
            tree.closes.clip(max=4),
        ]
        first, past, edus = self.first_words, self.past_words, self.edus
        around = np.array([first - 1, first, np.maximum(past, first + 1)]).T.clip(0, len(pieces) - 1)
        anchor_facts = [
            _size(first - edu_words[edus]),
            _size((past_words[edus] - past).clip(min=0)),
            _size(first - self._sentence_words[self._sentence_words.searchsorted(first, "right") - 1]),
        ]
        return {
            "nodes": nodes,
            "edus": layout.pooled(states),
            "edu_facts": np.array(edu_facts).T,
            "words": states[pieces[around]].reshape(len(first), -1),
            "anchor_facts": np.array(anchor_facts).T,
            "entries": self.entries,
            "places": np.array([edus, np.minimum(edus + 1, len(nodes) - 1)]).T,
        }

    def windows(self, chosen: np.ndarray) -> dict[str, np.ndarray]:
        """For the graph that finds arguments: the EDUs around each chosen anchor, and their ties to it."""
        tree, sentences, own = self._tree, self.sentences, self.edus[chosen, None]
        window = (own + OFFSETS).clip(0, len(sentences) - 1)
        # Going outwards, a split that is higher than all before it belongs to one of the anchor's ancestors.
        depths = tree.depth[window]
        sides = depths[:, BEFORE::-1], depths[:, BEFORE + 1 :]
        left, right = (side == np.minimum.accumulate(side, axis=1) for side in sides)
        ancestors = np.hstack([(left * left.cumsum(axis=1))[:, ::-1], right * right.cumsum(axis=1)])
        parent, outer = tree.parent[own], tree.outer_parent[own]
        facts = [
            window == own + OFFSETS,
            np.broadcast_to(OFFSETS + BEFORE, window.shape),
            (sentences[window] - sentences[own]).clip(-4, 3) + 4,
            ancestors.clip(max=4),
            np.sign(depths - tree.depth[own]) + 1,
            (window == parent) + 2 * (tree.parent[window] == own) + 4 * (window == tree.parent[parent]),
            (tree.parent[window] == parent) + 2 * (tree.outer_parent[window] == outer),
            (window == outer) + 2 * (sentences[window] == sentences[outer]),
        ]
        return {"window": window, "window_facts": np.array(facts).transpose(1, 2, 0)}


def node_rows(analysis: Analysis) -> np.ndarray:
    nodes = analysis.decisions
    return np.hstack([[node.state for node in nodes], [node.label_chances for node in nodes]])


def label_inputs(analysis: Analysis) -> dict[str, np.ndarray]:
    """For the graph of fine labels: each node, and the first word of each of its children."""
    words = analysis.edu_words[[[node.first, node.split + 1] for node in analysis.decisions]]
    openings = analysis.states[analysis.encoding.word_pieces[words]].reshape(len(words), -1)
    return {"nodes": np.hstack([node_rows(analysis), openings])}


class _Tree(NamedTuple):
    """Arrays over the EDUs. The first four describe the node that splits just before each."""

    depth: np.ndarray
    left_size: np.ndarray
    right_size: np.ndarray
    label: np.ndarray
    opens: np.ndarray
    """How many nodes start here."""
    closes: np.ndarray
    parent: np.ndarray
    """The EDU that this one depends on. The root depends on itself."""
    role: np.ndarray
    """The label of that dependency."""
    outer_parent: np.ndarray
    """The nearest of its ancestors in another sentence, or the root."""


def _tree_by_edu(analysis: Analysis, sentences: list[int]) -> _Tree:
    count, unlabelled = len(sentences), len(LABELS)
    splits = [(0, 0, 0, unlabelled)] * count
    opens, closes, roles = [0] * count, [0] * count, [unlabelled] * count
    parents = list(range(count))
    heads: dict[tuple[int, int], int] = {}
    dependents = []
    for node in reversed(analysis.decisions):
        first, split, last, path = node[:4]
        splits[split + 1] = len(path), split - first + 1, last - split, node.label
        opens[first] += 1
        closes[last] += 1
        head, dependent = heads.get((first, split), first), heads.get((split + 1, last), last)
        if LABELS[node.label][1] == "SN":
            head, dependent = dependent, head
        heads[first, last], parents[dependent], roles[dependent] = head, head, node.label
        dependents.append(dependent)
    outer = parents.copy()
    for edu in reversed(dependents):
        if sentences[parents[edu]] == sentences[edu]:
            outer[edu] = outer[parents[edu]]
    return _Tree(*np.array([*zip(*splits, strict=True), opens, closes, parents, roles, outer]))


_SIZES = np.array([1, 2, 3, 4, 6, 9, 14, 24])


def _size(counts: np.ndarray) -> np.ndarray:
    return _SIZES.searchsorted(counts, "right")
