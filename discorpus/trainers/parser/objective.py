"""The parser's loss."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from discorpus.annotators.parser.backends.network import WIDTH, Network
from discorpus.annotators.parser.backends.torch_backend import encode_edus, encode_pieces
from discorpus.annotators.parser.config import WORD_CLASSIFIERS, ParserConfig
from discorpus.trainers.parser.settings import ParserSettings
from discorpus.trainers.parser.steps import IGNORED, Batch

# There are about eight words to a node, and most are easy, so their mean losses are small.
WORD_WEIGHT = 2.0
OWN_LABEL_WEIGHT = 0.5
EXCESS_WEIGHT = 0.02


class Objective(nn.Module):
    """The network, with a head for the treebanks' own labels that serves only to train it."""

    def __init__(
        self, network: Network, config: ParserConfig, own_labels: int, settings: ParserSettings
    ) -> None:
        super().__init__()
        self.network = network
        self.own_label = nn.Linear(WIDTH, own_labels)
        self._config = config
        self._word_weights = [settings.boundary_weight, *[1.0] * (len(WORD_CLASSIFIERS) - 1)]
        self._activation_limit = settings.activation_limit
        self._excesses: list[Tensor] = []
        if self._activation_limit:
            for module in network.pieces.transformer.modules():
                # The feed-forward layers, which widen and narrow, are where the outliers are.
                if isinstance(module, nn.Linear) and module.in_features != module.out_features:
                    module.register_forward_pre_hook(self._note_excess)

    def _note_excess(self, _: nn.Module, inputs: tuple[Tensor]) -> None:
        excess = (inputs[0].abs().amax(dim=-1).float() - self._activation_limit).relu()
        self._excesses.append(excess.square().sum())

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        self._excesses.clear()
        states, word_scores = encode_pieces(self.network, self._config, batch.encodings)
        # Span means are differences of running sums, which 16 bits cannot hold.
        with torch.autocast(states.device.type, enabled=False):
            excess = EXCESS_WEIGHT * sum(self._excesses) / len(states)
            return {"loss": self._loss(batch, states, word_scores) + excess}

    def _loss(self, batch: Batch, states: Tensor, word_scores: Tensor) -> Tensor:
        tensor = partial(torch.as_tensor, device=states.device)
        summed = partial(cross_entropy, ignore_index=IGNORED, reduction="sum")
        word_targets = tensor(batch.word_targets)
        words = sum(
            weight * summed(word_scores[:, columns], targets)
            for weight, columns, targets in zip(
                self._word_weights, WORD_CLASSIFIERS, word_targets.T, strict=True
            )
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
        return WORD_WEIGHT * words / len(word_scores) + nodes / len(chosen)
