"""The parser's loss."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, mse_loss

from discorpus.annotators.parser.backends.network import WIDTH, Network
from discorpus.annotators.parser.backends.torch_backend import encode_edus, encode_pieces
from discorpus.annotators.parser.config import EDU_START, WORD_CLASSIFIERS, ParserConfig
from discorpus.trainers.parser.data.steps import IGNORED, Batch

# There are about eight words to a node, and most are easy, so their mean losses are small.
BOUNDARY_WEIGHT = 12.0
TAG_WEIGHT = 2.0
OWN_LABEL_WEIGHT = 0.5
STATE_WEIGHT = 5.0


class Objective(nn.Module):
    """The network, with a head for the treebanks' own labels that serves only to train it."""

    def __init__(self, network: Network, config: ParserConfig, own_labels: int) -> None:
        super().__init__()
        self.network = network
        self.own_label = nn.Linear(WIDTH, own_labels)
        self._config = config

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        states, word_scores = encode_pieces(self.network, self._config, batch.encodings)
        # Span means are differences of running sums, which 16 bits cannot hold.
        with torch.autocast(states.device.type, enabled=False):
            return {"loss": self._loss(batch, states, word_scores)}

    def _loss(self, batch: Batch, states: Tensor, word_scores: Tensor) -> Tensor:
        tensor = partial(torch.as_tensor, device=states.device)
        summed = partial(cross_entropy, ignore_index=IGNORED, reduction="sum")
        no, yes = word_scores[:, EDU_START].unbind(dim=1)
        boundaries = binary_cross_entropy_with_logits(yes - no, tensor(batch.boundary_targets))
        tags = sum(
            summed(word_scores[:, part], targets)
            for part, targets in zip(WORD_CLASSIFIERS[1:], tensor(batch.tag_targets).T, strict=True)
        )

        splits = self.network.splits
        table = encode_edus(self.network, states, batch.encodings, batch.edu_words)
        features = splits.features(table, tensor(batch.triples))
        cells = tuple(tensor(batch.cells))
        grid = features.new_full(tuple(batch.cells.max(axis=1) + 1), -1e9)
        grid = grid.index_put(cells, splits.score(features)[:, 0]).log_softmax(dim=1)
        chosen = features.index_select(0, tensor(batch.chosen_triples))
        nodes = (
            -(grid[cells] * tensor(batch.split_targets)).sum()
            + cross_entropy(splits.label(chosen), tensor(batch.label_targets), reduction="sum")
            + OWN_LABEL_WEIGHT * summed(self.own_label(chosen), tensor(batch.own_labels))
        )
        loss = BOUNDARY_WEIGHT * boundaries + TAG_WEIGHT * tags / len(word_scores) + nodes / len(chosen)
        if batch.state_targets is not None:
            targets = tensor(batch.state_targets)
            loss = loss + STATE_WEIGHT * mse_loss(states, targets) / targets.var(dim=0).mean()
        return loss
