"""The embeddings that a plan adds to a language model's own."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from discorpus.trainers.generator.plans.plan import NUCLEARITY_NUMBERS, RELATION_NUMBERS

DEVIATION = 0.02 / 3
STEP = 0.05


def new_table(rows: int, width: int) -> nn.Embedding:
    return nn.Embedding.from_pretrained(torch.randn(rows, width) * DEVIATION, freeze=False)


def copied_table(weights: Tensor) -> nn.Embedding:
    return nn.Embedding.from_pretrained(weights.detach().clone(), freeze=False)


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
    def __init__(self, steps: int, width: int) -> None:
        super().__init__()
        self.relations = new_table(len(RELATION_NUMBERS), width)
        self.nuclearity = new_table(len(NUCLEARITY_NUMBERS), width)
        self.positions = TreePositions(steps, width)


class Heading(nn.Module):
    """A title's or a claim's own copies of the token table and, if there is one, the position table."""

    def __init__(self, tokens: nn.Embedding, positions: nn.Embedding | None, length: int) -> None:
        super().__init__()
        with torch.no_grad():  # Looked up, not copied, since some models scale their embeddings.
            self.tokens = copied_table(tokens(torch.arange(tokens.num_embeddings)))
        self.positions = None if positions is None else copied_table(positions.weight[: length + 1])

    def placed(self, position: Tensor) -> Tensor | float:
        if self.positions is None:
            return 0.0
        return self.positions(position.clamp(max=self.positions.num_embeddings - 1))
