"""A `transformers` causal language model that reads a plan before its text."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from discorpus.trainers.generator.data.layout import Kind, Slots
from discorpus.trainers.generator.model.additions import Additions
from discorpus.trainers.generator.model.attention import additive, has_tree, visible
from discorpus.trainers.generator.model.output_layer import exact_logits, word_loss
from discorpus.trainers.generator.settings import Limits, Parts
from discorpus.trainers.harness.sampling import NO_TARGET


class Network(nn.Module):
    language_model: Any

    def __init__(self, language_model: Any, parts: Parts, limits: Limits, row_dropout: float = 0) -> None:
        super().__init__()
        self.parts, self.limits, self.row_dropout = parts, limits, row_dropout
        # Kept out of the module tree, where a tied head would put one tensor in checkpoints twice.
        self.__dict__["language_model"] = language_model
        self.body = language_model.base_model
        head = language_model.get_output_embeddings()
        self.own_head = nn.ParameterList(each for each in head.parameters() if each is not self.tokens.weight)
        self.additions = Additions(self.tokens, self.positions, parts, limits)
        self.dtype: torch.dtype = self.tokens.weight.dtype
        """Of the transformer's layers."""

    @property
    def tokens(self) -> nn.Embedding:
        return self.body.get_input_embeddings()

    @property
    def positions(self) -> nn.Embedding | None:
        """GPT-2's position table. In a rotary model, slots without a position simply all stand at 0."""
        return getattr(self.body, "wpe", None)

    def forward(self, slots: Tensor, steps: Tensor, sources: Tensor, targets: Tensor) -> dict[str, Tensor]:
        """The loss for each text token, and the sums that it comes from."""
        fields = Slots(*slots.unbind(-1))
        states = self.read(fields, steps).flatten(0, 1).index_select(0, sources)
        real = targets != NO_TARGET
        words = word_loss(self.language_model.get_output_embeddings(), states, targets, self.training)
        boundaries = torch.zeros_like(words)
        if self.additions.boundaries:
            scores = self.additions.boundaries(states, self.tokens(targets.clamp(min=0)).detach())
            opens = fields.opens.flatten()[sources + 1].float()
            counted = (real & has_tree(fields)[sources // slots.shape[1]]).float()
            boundaries = functional.binary_cross_entropy_with_logits(scores, opens, counted, reduction="sum")
        tokens = real.sum()
        return {
            "loss": (words + boundaries) / tokens,
            "words": words,
            "boundaries": boundaries,
            "tokens": tokens,
        }

    def read(self, slots: Slots, steps: Tensor, cache: Any = None) -> Tensor:
        """The last layer's state at every slot."""
        mask = additive(visible(slots, slots, self.parts.attention), self.dtype)
        states = self.transform(self.embed(slots, steps), slots.position, mask, cache)
        late = self.additions.late_signposts
        return states + late.at_slots(slots) if late else states

    def transform(self, embedded: Tensor, position: Tensor, mask: Tensor, cache: Any = None) -> Tensor:
        return self.body(
            inputs_embeds=embedded.to(self.dtype),
            position_ids=position,
            attention_mask=mask[:, None],
            use_cache=cache is not None,
            cache=cache,
        ).last_hidden_state

    def logits(self, states: Tensor) -> Tensor:
        return exact_logits(self.language_model.get_output_embeddings(), states)

    def embed(self, slots: Slots, steps: Tensor) -> Tensor:
        added, parts = self.additions, self.parts
        kind = slots.kind[..., None]
        is_node, is_text = kind == Kind.NODE, kind == Kind.TEXT
        embedded = self.tokens(slots.token)
        headings: Any = added.headings
        for name, heading in headings.items():
            embedded = torch.where(kind == Kind[name.upper()], heading.embed(slots.token, embedded), embedded)
        if self.training and self.row_dropout:
            rows = functional.dropout(embedded.new_ones(self.tokens.num_embeddings, 1), self.row_dropout)
            embedded = embedded * torch.where(is_text, 1.0, rows[slots.token])
        is_marker = (slots.position[..., None] == 0) & ~is_text
        embedded = torch.where(is_marker, added.markers(slots.kind) * ~is_node, embedded)
        if parts.tree and parts.relations:
            embedded = embedded + added.nodes.relations(slots.relation) * is_node
        if added.fine_labels:
            embedded = embedded + added.fine_labels(slots.fine_label) * (slots.fine_label > 0)[..., None]
        if parts.tree and parts.nuclearity:
            embedded = embedded + added.nodes.nuclearity(slots.nuclearity) * is_node
        if parts.tree and parts.positions:
            embedded = embedded + added.nodes.positions(steps) * (is_node | (kind == Kind.PHRASE))
        if added.signposts:
            embedded = embedded + added.signposts.at_slots(slots)
        if self.positions is not None:
            # The body adds its position table to every slot, so it is taken off where it does not belong.
            embedded = embedded - self.positions(slots.position) * ~(is_text | (kind == Kind.PHRASE))
            for name, heading in headings.items():
                embedded = embedded + heading.placed(slots.position) * (kind == Kind[name.upper()])
        return embedded
