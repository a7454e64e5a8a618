"""A node's relation, nuclearity and place in its tree as vectors. The generator uses them too."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from discorpus.schemas.tree import NUCLEARITIES, RELATIONS

DEVIATION = 0.02 / 3
STEP = 0.05


def new_table(rows: int, width: int) -> nn.Embedding:
    return nn.Embedding.from_pretrained(torch.randn(rows, width) * DEVIATION, freeze=False)


def path_steps(paths: Sequence[str], width: int) -> np.ndarray:
    """For each path, -1 for a step to the left and 1 for a step to the right, then zeros."""
    letters = np.array(paths, f"S{width}").view(np.uint8).reshape(len(paths), width)
    return (letters == ord("R")).astype(np.int8) - (letters == ord("L"))


class TreePositions(nn.Module):
    """GELU(Wv + b), where v is the path from the root."""

    def __init__(self, steps: int, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(steps, width)
        nn.init.normal_(self.project.weight, std=DEVIATION)
        nn.init.zeros_(self.project.bias)

    def forward(self, steps: Tensor) -> Tensor:
        return functional.gelu(self.project(steps * STEP))


class NodeEmbeddings(nn.Module):
    """Row 0 of each table is for a label that is left open."""

    def __init__(self, steps: int, width: int) -> None:
        super().__init__()
        self.relations = new_table(1 + len(RELATIONS), width)
        self.nuclearity = new_table(1 + len(NUCLEARITIES), width)
        self.positions = TreePositions(steps, width)
