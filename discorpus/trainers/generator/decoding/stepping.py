"""The network one token at a time, on a cache of what came before."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers.cache_utils import Cache, DynamicLayer

from discorpus.annotators.hardware import free_memory
from discorpus.trainers.generator.data.layout import Kind, Slots, rounded_up
from discorpus.trainers.generator.model.attention import additive, visible
from discorpus.trainers.generator.model.network import Network

# More texts at once than these are no faster.
MOST_TEXTS = {"cpu": 384, "mps": 128, "cuda": 512}


@dataclass
class Cursor:
    """Where a step writes in every layer's cache, and how much of it the step reads."""

    rows: Tensor
    columns: Tensor
    width: int
    is_whole_batch: bool


class GrowingLayer(DynamicLayer):
    """Keys and values written in place. It grows by blocks, so that copies are rare and shapes are few."""

    cursor: Cursor | None = None

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        if (cursor := self.cursor) is None:  # The plans are being read.
            self.keys, self.values, self.is_initialized = keys, values, True
            return keys, values
        if (lacking := cursor.width - self.keys.shape[2]) > 0:
            self.keys, self.values = (
                functional.pad(old, (0, 0, 0, lacking)) for old in (self.keys, self.values)
            )
        self.keys[cursor.rows, :, cursor.columns] = keys[:, :, 0]
        self.values[cursor.rows, :, cursor.columns] = values[:, :, 0]
        keys, values = self.keys[:, :, : cursor.width], self.values[:, :, : cursor.width]
        if cursor.is_whole_batch:
            return keys, values
        return keys.index_select(0, cursor.rows), values.index_select(0, cursor.rows)


class Stepper:
    """Reads a batch of plans, then takes their texts' tokens, a row for each text."""

    def __init__(self, network: Network, slots: Tensor, steps: Tensor) -> None:
        self._network = network
        context = Slots(*slots.unbind(-1))
        texts, self._context_length = context.kind.shape
        self._layers = [GrowingLayer() for _ in range(network.language_model.config.num_hidden_layers)]
        self._cache = Cache(layers=self._layers)
        network.read(context, steps, self._cache)

        edus = torch.arange(network.limits.edus, device=slots.device).expand(texts, -1)
        text = Slots(*[edus] * len(context))._replace(kind=torch.full_like(edus, Kind.TEXT))
        self._seen = visible(text, context, network.parts.attention)
        added = network.additions
        self._signs = {each: each(context) for each in (added.signposts, added.late_signposts) if each}
        self._position = 0

    def step(self, token: Tensor, edu: Tensor, opens: Tensor) -> Tensor:
        """Each text's state after its next `token`, which lies in EDU `edu`, and perhaps `opens` it."""
        rows, position = torch.arange(len(token), device=token.device), torch.full_like(token, self._position)
        self._position += 1
        return self.step_rows(rows, position, self._position - 1, token, edu, opens)

    def step_rows(
        self, rows: Tensor, position: Tensor, furthest: int, token: Tensor, edu: Tensor, opens: Tensor
    ) -> Tensor:
        """The same for some rows, in rising order, each at its own `position`, up to the `furthest`.

        What a row had at later positions no longer counts, so a text can go back and take another way.
        """
        network = self._network
        signs: dict[object, Tensor] = {
            each: table[rows, edu] + each.opening(opens.long()) for each, table in self._signs.items()
        }
        embedded = network.tokens(token) + signs.get(network.additions.signposts, 0)
        width = rounded_up(self._context_length + furthest + 1)
        cursor = Cursor(rows, self._context_length + position, width, len(rows) == len(self._seen))
        for layer in self._layers:
            layer.cursor = cursor
        earlier = torch.arange(width - self._context_length, device=rows.device) <= position[:, None]
        mask = additive(torch.cat([self._seen[rows, edu], earlier], 1), network.dtype)
        states = network.transform(embedded[:, None], position[:, None], mask[:, None], self._cache)[:, 0]
        return states + signs.get(network.additions.late_signposts, 0)

    def keep(self, texts: Tensor) -> None:
        """Go on with only these texts, which may repeat."""
        self._cache.batch_select_indices(texts)
        self._seen = self._seen[texts]
        self._signs = {each: table[texts] for each, table in self._signs.items()}

    def copy(self, sources: list[int], targets: list[int]) -> None:
        """Put some rows' texts in the place of others that have the same plan. No source is overwritten."""
        moves = [
            (source, target) for source, target in zip(sources, targets, strict=True) if source != target
        ]
        for cache in (each for layer in self._layers for each in (layer.keys, layer.values)):
            for source, target in moves:
                cache[target] = cache[source]


def texts_that_fit(network: Network, device: torch.device, slots: int) -> int:
    """How many texts to write at once: as many as half the free memory holds, at `slots` slots each."""
    config = network.language_model.config
    heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
    head_width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    cache = 2 * config.num_hidden_layers * heads * head_width * rounded_up(slots) * network.dtype.itemsize
    logits = 3 * 4 * network.tokens.num_embeddings
    return max(min(free_memory(device) // 2 // (cache + logits), MOST_TEXTS[device.type]), 1)
