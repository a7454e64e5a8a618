"""A plan and its text as one sequence of slots, and such sequences as padded tensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from discorpus.trainers.generator.data.vocabulary import Vocabulary
from discorpus.trainers.generator.plans.plan import (
    FINE_LABEL_NUMBERS,
    NUCLEARITY_NUMBERS,
    RELATION_NUMBERS,
    Plan,
    PlannedText,
    leaf_paths,
)
from discorpus.trainers.generator.settings import Limits, Parts
from discorpus.trainers.harness.sampling import NO_TARGET
from discorpus.trainers.tree_predictor.embeddings import path_steps

# GPUs choose their kernels anew for each shape, so shapes are kept few.
LENGTH_MULTIPLE = 32
SHORT_LENGTH, SHORT_MULTIPLE = 96, 8
"""Short texts would otherwise be a third padding."""


class Kind(IntEnum):
    PADDING = 0
    RST = 1
    NODE = 2
    PHRASE = 3
    TITLE = 4
    CLAIM = 5
    TEXT = 6


class Slots(NamedTuple):
    """One tensor for each field, of shape (texts, slots)."""

    kind: Tensor
    token: Tensor
    position: Tensor
    """From 0 in each phrase, title, claim and text. The first three have their marker there."""
    first: Tensor
    last: Tensor
    """The EDUs under the slot's place in the tree. An ancestor is a span that holds the slot's own."""
    phrase: Tensor
    relation: Tensor
    nuclearity: Tensor
    opens: Tensor
    """1 for a text token that starts a new EDU."""
    fine_label: Tensor


FIELD = {name: number for number, name in enumerate(Slots._fields)}


class Row(NamedTuple):
    slots: np.ndarray
    paths: list[str]
    """The tree positions of the first slots. The others have none."""


@dataclass(frozen=True)
class Layout:
    vocabulary: Vocabulary
    parts: Parts
    limits: Limits

    def context(self, plan: Plan) -> Row:
        """`<rst>`, the nodes from left to right, the phrases in text order, the title and the claim."""
        tree = plan.tree if self.parts.tree else ()
        end = len(tree)
        slots = [(Kind.RST, 0, 0, 0, end, 0, 0, 0, 0, 0)]
        paths = [""]
        for node in sorted(tree, key=lambda node: node.split):
            labels = RELATION_NUMBERS[node.relation], NUCLEARITY_NUMBERS[node.nuclearity]
            slots.append(
                (Kind.NODE, 0, 0, node.first, node.last, 0, *labels, 0, FINE_LABEL_NUMBERS[node.label])
            )
            paths.append(node.path)
        leaves = leaf_paths(tree)
        phrases = sorted(plan.keyphrases if self.parts.keyphrases else (), key=lambda each: each.edu or 0)
        for number, (text, edu) in enumerate(phrases):
            first, last, path = (edu, edu, leaves[edu]) if tree and edu is not None else (0, end, "")
            ids = [0, *self.vocabulary.phrase(text)]
            slots += [(Kind.PHRASE, id_, at, first, last, number, 0, 0, 0, 0) for at, id_ in enumerate(ids)]
            paths += [path] * len(ids)
        segments = (
            (Kind.TITLE, self.parts.title and plan.title),
            (Kind.CLAIM, self.parts.claim and plan.claim),
        )
        for kind, words in segments:
            ids = [0, *self.vocabulary.ids(words)] if words else []
            slots += [(kind, id_, at, 0, end, 0, 0, 0, 0, 0) for at, id_ in enumerate(ids)]
        return Row(np.array(slots, np.int64), paths)

    def row(self, example: PlannedText) -> Row:
        """The context, then the text between its start and end tokens."""
        context = self.context(example.plan)
        edus = example.edus if self.parts.tree and example.plan.tree else ()
        ids, numbers = self.vocabulary.ids_and_edus(example.text, edus)
        text = np.zeros((len(ids) + 2, len(FIELD)), np.int64)
        text[:, FIELD["kind"]] = Kind.TEXT
        text[:, FIELD["token"]] = [self.vocabulary.start, *ids, self.vocabulary.end]
        text[:, FIELD["position"]] = np.arange(len(text))
        text[:, FIELD["first"]] = text[:, FIELD["last"]] = [0, *numbers, max(len(edus) - 1, 0)]
        text[1:, FIELD["opens"]] = np.diff(text[:, FIELD["first"]]) > 0
        return Row(np.concatenate([context.slots, text]), context.paths)

    def padded(self, rows: Sequence[Row]) -> dict[str, Tensor]:
        length = padded_length(max(len(row.slots) for row in rows))
        slots = np.zeros((len(rows), length, len(FIELD)), np.int64)
        steps = np.zeros((len(rows), length, self.limits.path_steps), np.int8)
        for number, row in enumerate(rows):
            slots[number, : len(row.slots)] = row.slots
            steps[number, : len(row.paths)] = path_steps(row.paths, self.limits.path_steps)
        return {"slots": torch.from_numpy(slots), "steps": torch.from_numpy(steps)}

    def batch(self, rows: Sequence[Row]) -> dict[str, Tensor]:
        """The network's inputs for a loss. Finding the slots that carry it here spares the GPU a wait."""
        batch = self.padded(rows)
        slots = batch["slots"].flatten(0, 1).numpy()
        (targets,) = np.nonzero((slots[:, FIELD["kind"]] == Kind.TEXT) & (slots[:, FIELD["position"]] > 0))
        padding = 0, rounded_up(len(targets)) - len(targets)
        tokens = np.pad(slots[targets, FIELD["token"]], padding, constant_values=NO_TARGET)
        return batch | {
            "sources": torch.from_numpy(np.pad(targets - 1, padding)),
            "targets": torch.from_numpy(tokens),
        }


def padded_length(slots: int) -> int:
    return rounded_up(slots, SHORT_MULTIPLE if slots <= SHORT_LENGTH else LENGTH_MULTIPLE)


def rounded_up(length: int, multiple: int = LENGTH_MULTIPLE) -> int:
    return -(-length // multiple) * multiple
