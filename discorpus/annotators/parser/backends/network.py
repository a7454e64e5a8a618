"""The parser's network. Each of its three stages is exported as one ONNX graph."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from discorpus.annotators.parser.config import WORD_CLASSIFIERS
from discorpus.annotators.parser.encoding import MARKS
from discorpus.annotators.parser.inputs import TEXT_EDGE
from discorpus.schemas.tree import LABELS

WIDTH = 256
SPLIT_WIDTH = 320
LARGEST_SIZE = 24
DROPOUT = 0.15


def _zero_embedding(rows: int, width: int) -> nn.Embedding:
    return nn.Embedding.from_pretrained(torch.zeros(rows, width), freeze=False)


class PieceEncoder(nn.Module):
    """Pieces to their states, and to the scores of every word classifier."""

    def __init__(self, transformer: Any) -> None:
        super().__init__()
        size = transformer.config.hidden_size
        self.transformer = transformer
        self.marks = _zero_embedding(MARKS, transformer.get_input_embeddings().embedding_dim)
        self.classify = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(2 * size, WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, WORD_CLASSIFIERS[-1].stop),
        )

    def forward(self, ids: Tensor, marks: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        embedded = self.transformer.get_input_embeddings()(ids) + self.marks(marks)
        states = self.transformer(inputs_embeds=embedded, attention_mask=mask).last_hidden_state
        previous = torch.cat([states[:, :1], states[:, :-1]], dim=1)
        return states, self.classify(torch.cat([previous, states], dim=-1))


class EduEncoder(nn.Module):
    """Pooled EDUs to a table from which any split is scored in constant time.

    The first layer of the split scorer is linear in a span's four edge EDUs and its halves' means, so it is
    applied here, once an EDU. An EDU has one row for each part it can play: first, split and last. A row
    holds its edge term and the running sums from which the left and right means follow.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.project = nn.Linear(3 * size, WIDTH)
        self.before = _zero_embedding(TEXT_EDGE + 1, WIDTH)
        self.after = _zero_embedding(TEXT_EDGE + 1, WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        self.context = nn.GRU(WIDTH, WIDTH // 2, batch_first=True, bidirectional=True)
        self.terms = nn.Linear(WIDTH, 6 * SPLIT_WIDTH)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, pooled: Tensor, before: Tensor, after: Tensor, counts: Tensor | None = None) -> Tensor:
        units = self.norm(self.project(self.dropout(pooled)) + self.before(before) + self.after(after))
        if counts is None:
            context, _ = self.context(units)
        else:
            packed, _ = self.context(pack_padded_sequence(units, counts, True, enforce_sorted=False))
            context, _ = pad_packed_sequence(packed, batch_first=True)
        terms = self.terms(self.dropout(units + context)).split(SPLIT_WIDTH, dim=-1)
        opens, ends_left, starts_right, closes, in_left, in_right = terms
        left_sum, right_sum = in_left.cumsum(dim=1), in_right.cumsum(dim=1)
        following = torch.cat([starts_right[:, 1:], starts_right[:, :1]], dim=1)
        nothing = torch.zeros_like(opens)
        as_first = [opens, in_left - left_sum, nothing]
        as_split = [ends_left + following, left_sum, -right_sum]
        as_last = [closes, nothing, right_sum]
        return torch.cat(as_first + as_split + as_last, dim=-1)


class SplitEncoder(nn.Module):
    """Rows of (first, split, last) to the split's score, its labels' log probabilities and its state."""

    def __init__(self) -> None:
        super().__init__()
        self.left_size = _zero_embedding(LARGEST_SIZE + 1, SPLIT_WIDTH)
        self.right_size = _zero_embedding(LARGEST_SIZE + 1, SPLIT_WIDTH)
        self.hidden = nn.Sequential(nn.ReLU(), nn.Dropout(DROPOUT), nn.Linear(SPLIT_WIDTH, WIDTH), nn.ReLU())
        self.score = nn.Linear(WIDTH, 1)
        self.label = nn.Linear(WIDTH, len(LABELS))

    def features(self, table: Tensor, triples: Tensor) -> Tensor:
        first, split, last = triples.unbind(dim=1)
        row = partial(table.reshape(-1, 3 * SPLIT_WIDTH).index_select, 0)
        terms = row(3 * first) + row(3 * split + 1) + row(3 * last + 2)
        edges, left_sum, right_sum = terms.split(SPLIT_WIDTH, dim=1)
        left, right = split - first + 1, last - split
        means = left_sum / left[:, None] + right_sum / right[:, None]
        sizes = self.left_size(left.clamp(max=LARGEST_SIZE)) + self.right_size(right.clamp(max=LARGEST_SIZE))
        return self.hidden(edges + means + sizes)

    def forward(self, table: Tensor, triples: Tensor) -> Tensor:
        features = self.features(table, triples)
        return torch.cat([self.score(features), self.label(features).log_softmax(dim=-1), features], dim=-1)


class Network(nn.Module):
    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.pieces = PieceEncoder(transformer)
        self.edus = EduEncoder(transformer.config.hidden_size)
        self.splits = SplitEncoder()
