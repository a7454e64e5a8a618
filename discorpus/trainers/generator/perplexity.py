"""How well a generator predicts texts from their plans."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import torch

from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.generator.data.layout import Layout
from discorpus.trainers.generator.data.stream import batches
from discorpus.trainers.generator.model.network import Network
from discorpus.trainers.generator.plans.plan import PlannedText

BATCH_TOKENS = {"cpu": 1024, "mps": 2048, "cuda": 4096}


class Perplexity(NamedTuple):
    perplexity: float
    """For each token of the text, and its end. A tree model is told each EDU boundary once it has passed."""
    with_boundaries: float
    """Also charges a tree model for predicting those boundaries, so that it is told nothing but the plan."""
    tokens: int
    texts: int


@torch.no_grad()
def perplexity(network: Network, layout: Layout, examples: Iterable[PlannedText]) -> Perplexity:
    """With whole plans, in full precision."""
    device = network.tokens.weight.device
    sums = torch.zeros(3, dtype=torch.float64)
    texts = 0
    for batch in batches(examples, layout, BATCH_TOKENS[device.type]):
        result = network(**{name: tensor.to(device) for name, tensor in batch.items()})
        sums += torch.stack([result[name].float() for name in ("words", "boundaries", "tokens")]).cpu()
        texts += len(batch["slots"])
    if not texts:
        raise DiscorpusError("There are no texts to measure perplexity on. Choose a split that has posts.")
    words, boundaries, tokens = sums.tolist()
    return Perplexity(math.exp(words / tokens), math.exp((words + boundaries) / tokens), int(tokens), texts)
