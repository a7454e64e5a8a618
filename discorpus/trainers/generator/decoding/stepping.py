"""One token at a time: the network on a cache of what came before, and the draw of the next."""

from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import Cache, DynamicLayer

from discorpus.trainers.generator.data.layout import Kind, Slots, rounded_up
from discorpus.trainers.generator.model.attention import additive, visible
from discorpus.trainers.generator.model.network import Network
from discorpus.trainers.generator.settings import Sampling


class ReservedLayer(DynamicLayer):
    """Keys and values written in place and read in blocks: no step copies them, and shapes are few."""

    def __init__(self, capacity: int) -> None:
        super().__init__()
        self.capacity, self.length = capacity, 0

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        if not self.length:
            self.keys, self.values = (
                new.new_zeros(*new.shape[:2], self.capacity, new.shape[3]) for new in (keys, values)
            )
            self.is_initialized = True
        start, self.length = self.length, self.length + keys.shape[2]
        self.keys[:, :, start : self.length] = keys
        self.values[:, :, start : self.length] = values
        shown = rounded_up(self.length)
        return self.keys[:, :, :shown], self.values[:, :, :shown]

    def get_seq_length(self) -> int:
        return self.length


class Stepper:
    """Reads a batch of plans, then takes each text's tokens in turn, up to `tokens` of them."""

    def __init__(self, network: Network, slots: Tensor, steps: Tensor, tokens: int) -> None:
        self._network = network
        context = Slots(*slots.unbind(-1))
        texts, self._context_length = context.kind.shape
        self._capacity = self._context_length + rounded_up(tokens)
        layers = network.language_model.config.num_hidden_layers
        self._cache = Cache(layers=[ReservedLayer(self._capacity) for _ in range(layers)])
        network.read(context, steps, self._cache)

        edus = torch.arange(network.limits.edus, device=slots.device).expand(texts, -1)
        text = Slots(*[edus] * len(context))._replace(kind=torch.full_like(edus, Kind.TEXT))
        self._masks = additive(visible(text, context, network.parts.attention), network.tokens.weight.dtype)
        self._mask = self._masks.new_full((texts, 1, self._capacity), -torch.inf)
        signposts = network.additions.signposts
        self._signs = signposts(context) if signposts else None
        self._position = 0

    def step(self, token: Tensor, edu: Tensor, opens: Tensor) -> Tensor:
        """Each text's state after its `token`, which lies in EDU number `edu`, and perhaps `opens` it."""
        embedded = self._network.tokens(token[:, None])
        place = edu[:, None, None]
        if (signposts := self._network.additions.signposts) and self._signs is not None:
            embedded = (
                embedded + self._signs.take_along_dim(place, 1) + signposts.opening(opens[:, None].long())
            )
        column = self._context_length + self._position
        self._mask[:, :, : self._context_length] = self._masks.take_along_dim(place, 1)
        self._mask[:, :, column] = 0
        position = torch.full_like(token[:, None], self._position)
        self._position += 1
        mask = self._mask[:, :, : rounded_up(column + 1)]
        return self._network.transform(embedded, position, mask, self._cache)[:, 0]

    def keep(self, texts: Tensor) -> None:
        """Go on with only these texts, which may repeat."""
        self._cache.batch_select_indices(texts)
        self._masks, self._mask = self._masks[texts], self._mask[texts]
        if self._signs is not None:
            self._signs = self._signs[texts]


def sample(logits: Tensor, written: Tensor, sampling: Sampling, chance: torch.Generator) -> Tensor:
    """One token for each text. `logits` is overwritten."""
    if 0 < sampling.no_repeat <= written.shape[1]:
        runs = written.unfold(1, sampling.no_repeat, 1)
        latest = written[:, None, written.shape[1] - sampling.no_repeat + 1 :]
        would_repeat = (runs[..., :-1] == latest).all(-1)
        logits.scatter_add_(1, runs[..., -1], torch.where(would_repeat, -torch.inf, 0.0))
    best, tokens = logits.topk(min(sampling.top_k, logits.shape[1]))
    shares = (best / sampling.temperature).softmax(-1)
    shares *= shares.cumsum(-1) - shares < sampling.top_p
    # The first of exponential clocks to ring is a fair draw; `multinomial` would wait to check its input.
    clocks = torch.empty_like(shares).exponential_(generator=chance).clamp_(min=1e-20)
    return tokens.gather(1, (shares / clocks).argmax(-1, keepdim=True))[:, 0]
