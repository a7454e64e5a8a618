"""Making a trained encoder's layers narrower, after the Optimal Brain Surgeon (Hassibi and Stork 1993).

A block of attention or feed-forward units ends in one linear layer. We keep the units from which least
squares best rebuilds what the whole encoder had at that place. Blocks are narrowed from the first to the
last, so each also makes up for some of what was lost before it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from discorpus.annotators.parser.backends.weights import keep_units
from discorpus.annotators.parser.encoding import TextEncoder
from discorpus.annotators.parser.inputs import window_inputs
from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.parser.checkpoint import Checkpoint

SAMPLE_PIECES = 24_000
RIDGE = 1e-3


@torch.no_grad()
def narrow(checkpoint: Checkpoint, texts: Sequence[str], heads: int | None, feed_forward: int | None) -> None:
    """Keep this many attention heads and feed-forward units in each layer."""
    config, pieces = checkpoint.config, checkpoint.network.eval().pieces
    shape = config.encoder
    if shape["model_type"] not in ("bert", "roberta", "xlm-roberta"):
        raise DiscorpusError(
            f"Only BERT's and RoBERTa's layers can be narrowed, not {shape['model_type']}'s."
        )
    had = config.attention_heads or shape["num_attention_heads"], shape["intermediate_size"]
    heads, feed_forward = heads or had[0], feed_forward or had[1]
    if heads > had[0] or feed_forward > had[1]:
        raise DiscorpusError(
            f"The encoder has only {had[0]} attention heads and {had[1]} feed-forward units."
        )

    transformer, encoder = pieces.transformer, TextEncoder(checkpoint.tokenizer, config)
    whole: list[Tensor] = []
    for window in (each for text in texts for each in window_inputs(encoder.encode(text), config)):
        ids, marks = torch.as_tensor(window[:, None])
        embedded = transformer.get_input_embeddings()(ids) + pieces.marks(marks)
        whole.append(transformer.embeddings(inputs_embeds=embedded))
        if sum(each.shape[1] for each in whole) > SAMPLE_PIECES:
            break
    narrowed = whole
    head_size = shape["hidden_size"] // shape["num_attention_heads"]
    for layer in transformer.encoder.layer:
        attention = layer.attention
        blocks = (
            (attention.self, attention.output, heads, head_size),
            (layer.intermediate, layer.output, feed_forward, 1),
        )
        for block in blocks:
            whole, narrowed = _narrow_block(whole, narrowed, *block)
    encoder_shape = shape | {"intermediate_size": feed_forward}
    checkpoint.config = replace(config, encoder=encoder_shape, attention_heads=heads)


def _narrow_block(
    whole: list[Tensor], narrowed: list[Tensor], units: nn.Module, output: Any, count: int, size: int
) -> tuple[list[Tensor], list[Tensor]]:
    """Keep `count` groups of `size` units. Takes and returns each window's states in the two encoders."""

    def activations(windows: list[Tensor]) -> Tensor:
        results = map(units, windows)
        return torch.cat([each[0] if isinstance(each, tuple) else each for each in results], dim=1)[0]

    residual = torch.cat(narrowed, dim=1)[0]
    wanted = output.dense(activations(whole)) + torch.cat(whole, dim=1)[0]
    inputs, targets = activations(narrowed), wanted - residual
    centred = inputs - inputs.mean(dim=0)
    covariance, cross = (centred.T @ centred).double(), (centred.T @ targets).double()
    covariance += RIDGE * covariance.diagonal().mean() * torch.eye(len(covariance))
    kept, weights = _best_units(covariance, cross, count, size, output.LayerNorm.weight)

    keep_units(units, output.dense, kept)
    inputs = inputs[:, kept]
    output.dense.weight.copy_(weights.T)
    output.dense.bias.copy_(targets.mean(dim=0) - inputs.mean(dim=0) @ weights.float())
    lengths = [each.shape[1] for each in whole]
    after = (output.LayerNorm(each)[None] for each in (wanted, output.dense(inputs) + residual))
    whole, narrowed = (list(each.split(lengths, dim=1)) for each in after)
    return whole, narrowed


def _best_units(
    covariance: Tensor, cross: Tensor, count: int, size: int, gains: Tensor
) -> tuple[Tensor, Tensor]:
    """Drop the groups whose loss adds least to the squared error, a few at a time, and fit the rest."""
    groups = torch.arange(len(covariance)).view(-1, size)
    while True:
        kept = groups.flatten()
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(covariance[kept][:, kept]))
        weights = inverse @ cross[kept]
        if len(groups) == count:
            return kept, weights
        own = torch.arange(len(kept)).view(-1, size)
        scaled = (weights * gains)[own]
        costs = (scaled * torch.linalg.solve(inverse[own[:, :, None], own[:, None]], scaled)).sum(dim=(1, 2))
        left = max(count, len(groups) - max(len(groups) // 16, 1))
        groups = groups[costs.topk(left).indices.sort().values]
