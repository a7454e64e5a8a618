"""The paper's predictor: a pretrained encoder reads the prompt, and a new decoder makes the choices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import BartConfig
from transformers.models.bart.modeling_bart import BartDecoder

from discorpus.schemas.tree import NUCLEARITIES, RELATIONS
from discorpus.trainers.harness.sampling import NO_TARGET
from discorpus.trainers.tree_predictor.embeddings import NodeEmbeddings, path_steps
from discorpus.trainers.tree_predictor.growth import LEAF, START, Opening

LAYERS = 2
PROMPT_TOKENS = 64
SIZE_FACTS, SIZE_VALUES = 3, 20
"""Row 0 of the table of sizes is for a tree whose size is left open."""


class PredictorNetwork(nn.Module):
    def __init__(self, pretrained: Any, most_edus: int) -> None:
        super().__init__()
        self.pretrained_config, self.most_edus = pretrained.config, most_edus
        self.encoder = pretrained.get_encoder() if pretrained.config.is_encoder_decoder else pretrained
        width = pretrained.config.hidden_size
        self.nodes = NodeEmbeddings(most_edus - 1, width)
        self.sizes = nn.Embedding.from_pretrained(
            torch.zeros(1 + SIZE_FACTS * SIZE_VALUES, width), freeze=False
        )
        config = BartConfig(
            d_model=width,
            decoder_layers=LAYERS,
            decoder_ffn_dim=4 * width,
            decoder_attention_heads=pretrained.config.num_attention_heads,
            max_position_embeddings=2 * most_edus,
            vocab_size=3,  # It is given embeddings, never tokens.
        )
        self.decoder = BartDecoder(config)
        self.decoder.embed_tokens.requires_grad_(False)
        self.relation = nn.Linear(width, len(RELATIONS) + 1)  # The last is the leaf.
        self.nuclearity = nn.Linear(width, len(NUCLEARITIES))
        # Not in the paper, whose two heads are independent, and so draw pairs such as Joint:SN.
        self.pairs = nn.Parameter(torch.zeros(width, len(RELATIONS) * len(NUCLEARITIES)))

    def forward(
        self, ids: Tensor, mask: Tensor, parents: Tensor, steps: Tensor, sizes: Tensor, chosen: Tensor
    ) -> dict[str, Tensor]:
        """The sum of the two heads' cross-entropies, for each choice."""
        chances = self.log_chances(self.read(ids, mask), mask, parents, steps, sizes)
        return {"loss": functional.nll_loss(chances.flatten(0, 1), chosen.flatten(), ignore_index=NO_TARGET)}

    def read(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state

    def log_chances(
        self, prompts: Tensor, mask: Tensor, parents: Tensor, steps: Tensor, sizes: Tensor, cache: Any = None
    ) -> Tensor:
        """Of every choice at every opening."""
        # Row 0 of each table, Null, stands for the root's missing parent.
        relation = (parents // len(NUCLEARITIES) + 1) * (parents != START)
        nuclearity = (parents % len(NUCLEARITIES) + 1) * (parents != START)
        # The paper adds the parent's position and the child's difference from it, which comes to the child's.
        embedded = (
            self.nodes.relations(relation) + self.nodes.nuclearity(nuclearity) + self.nodes.positions(steps)
        )
        states = self.decoder(
            inputs_embeds=embedded + self.sizes(sizes).sum(dim=-2),
            encoder_hidden_states=prompts,
            encoder_attention_mask=mask,
            use_cache=cache is not None,
            cache=cache,
        ).last_hidden_state
        relations = self.relation(states).float().log_softmax(-1)
        by_relation = (states @ self.pairs).unflatten(-1, (len(RELATIONS), -1))
        nuclearities = (self.nuclearity(states)[..., None, :] + by_relation).float().log_softmax(-1)
        labels = (relations[..., :-1, None] + nuclearities).flatten(-2)
        return torch.cat([labels, relations[..., -1:]], -1)


def prompt_inputs(tokenizer: Any, prompts: Sequence[str]) -> dict[str, Tensor]:
    encoded = tokenizer(
        list(prompts),
        padding=True,
        pad_to_multiple_of=16,
        truncation=True,
        max_length=PROMPT_TOKENS,
        split_special_tokens=True,
        return_tensors="pt",
    )
    return {"ids": encoded["input_ids"], "mask": encoded["attention_mask"]}


def opening_inputs(
    rows: Sequence[Sequence[Opening]], have_size: Sequence[bool], most_edus: int
) -> dict[str, Tensor]:
    parents = np.full((len(rows), max(map(len, rows))), LEAF)
    steps = np.zeros((*parents.shape, most_edus - 1), np.int8)
    sizes = np.zeros((*parents.shape, SIZE_FACTS), np.int64)
    for number, (row, has_size) in enumerate(zip(rows, have_size, strict=True)):
        if has_size:
            facts = np.array([(each.left, each.waiting, (each.room or 0) + SIZE_VALUES // 2) for each in row])
            sizes[number, : len(row)] = (
                1 + facts.clip(0, SIZE_VALUES - 1) + SIZE_VALUES * np.arange(SIZE_FACTS)
            )
        parents[number, : len(row)] = [opening.parent for opening in row]
        steps[number, : len(row)] = path_steps([opening.path for opening in row], most_edus - 1)
    return {
        "parents": torch.from_numpy(parents),
        "steps": torch.from_numpy(steps),
        "sizes": torch.from_numpy(sizes),
    }
