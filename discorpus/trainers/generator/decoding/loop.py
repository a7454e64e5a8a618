"""Plain sampling, as in the paper: a batch of texts, each written once, from its first token to its last."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor

from discorpus.trainers.generator.data.layout import Layout
from discorpus.trainers.generator.decoding.stepping import Stepper
from discorpus.trainers.generator.decoding.tokens import FREE, TokenRules, sample
from discorpus.trainers.generator.decoding.tracking import (
    CHECK_EVERY,
    Draft,
    Segmenter,
    judged_after,
    new_boundaries,
)
from discorpus.trainers.generator.model.network import Network
from discorpus.trainers.generator.plans.plan import Plan
from discorpus.trainers.generator.settings import Sampling

# Dropping finished texts copies the cache, so it waits until no more than this share is left.
SHRINK_AT = 0.75


@dataclass
class Texts:
    """A row for each text that is still in the batch."""

    number: Tensor
    tokens: Tensor
    """The prefix, then what has been written, then `FREE`."""
    opens: Tensor
    """Whether each token starts an EDU, by the boundary head or, in the prefix, by the segmenter."""
    last_edu: Tensor
    edu: Tensor
    """The place in the tree, which never moves back."""
    boundaries: Tensor
    """The best count so far. If the segmenter lowers it, `edu` waits for it to catch up."""
    confirmed: Tensor
    ended: Tensor

    def keep(self, rows: Tensor) -> Texts:
        return Texts(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True)
class Decoder:
    network: Network
    layout: Layout
    rules: TokenRules
    segment: Segmenter
    sampling: Sampling
    chance: torch.Generator

    def write(self, plans: Sequence[Plan]) -> list[Draft]:
        """`sampling.candidates` drafts for each plan in turn."""
        network, vocabulary, device = self.network, self.layout.vocabulary, self.chance.device
        most = self.sampling.max_tokens or network.limits.text_tokens
        context = self.layout.padded([self.layout.context(plan) for plan in plans])
        stepper = Stepper(network, context["slots"].to(device), context["steps"].to(device))
        texts = self._prefixed(plans, most)
        if self.sampling.candidates > 1:  # Candidates share the reading of their plan.
            copies = texts.number.repeat_interleave(self.sampling.candidates)
            stepper.keep(copies)
            texts = texts.keep(copies)
            texts.number = torch.arange(len(copies), device=device)
        drafts: dict[int, Draft] = {}
        token, moved = torch.full_like(texts.edu, vocabulary.start), torch.zeros_like(texts.ended)
        for length in range(1, most + 2):
            states = stepper.step(token, texts.edu, moved)
            token, moved = self._extend(texts, states, length - 1)
            if length % CHECK_EVERY == 0:
                self._check(texts, length)
            elif device.type != "cpu":
                continue  # Asking a GPU whether texts have ended would stall it.
            (going,) = (~texts.ended).nonzero(as_tuple=True)
            if not len(going):
                break
            if len(going) <= SHRINK_AT * len(token):
                drafts |= self._drafts(texts.keep(texts.ended), most)
                stepper.keep(going)
                texts, token, moved = texts.keep(going), token[going], moved[going]
        drafts |= self._drafts(texts, most)
        return [drafts[number] for number in range(len(drafts))]

    def _prefixed(self, plans: Sequence[Plan], most: int) -> Texts:
        tokens = np.full((len(plans), most + 1), FREE)
        opens = np.zeros(tokens.shape, bool)
        last_edu = [len(plan.tree) if self.network.parts.tree else 0 for plan in plans]
        for row, plan in enumerate(plans):
            if prefix := plan.prefix.strip():
                edus = self.segment([prefix])[0] if last_edu[row] else []
                ids, numbers = self.layout.vocabulary.ids_and_edus(prefix, edus)
                tokens[row, : len(ids)], opens[row, 1 : len(ids)] = ids, np.diff(numbers) > 0
        counters = np.zeros((3, len(plans)), np.int64)
        arrays = np.arange(len(plans)), tokens, opens, last_edu, *counters, np.zeros(len(plans), bool)
        return Texts(*(torch.tensor(array, device=self.chance.device) for array in arrays))

    def _extend(self, texts: Texts, states: Tensor, at: int) -> tuple[Tensor, Tensor]:
        """Add a token to every text. Returns it, and whether it moved on to another EDU."""
        end = self.layout.vocabulary.end
        may_end = (texts.boundaries >= texts.last_edu) | (not self.sampling.force_length)
        logits = self.rules.apply(self.network.logits(states), texts.tokens[:, :at], may_end)
        free = texts.tokens[:, at] == FREE
        token = sample(logits, texts.tokens[:, :at], self.sampling, self.chance)
        token = torch.where(free, token, texts.tokens[:, at]).masked_fill_(texts.ended, end)
        texts.tokens[:, at] = token
        texts.ended |= token == end
        if (head := self.network.additions.boundaries) and at:
            texts.opens[:, at] |= free & (head(states, self.network.tokens(token)) > 0)
        texts.boundaries += texts.opens[:, at]
        before, texts.edu = texts.edu, texts.boundaries.clamp(texts.edu, texts.last_edu)
        return token, texts.edu > before

    def _check(self, texts: Texts, length: int) -> None:
        """Put the segmenter's count in place of the boundary head's, for all but the newest tokens."""
        if not self.network.parts.tree:
            return
        (rows,) = (~texts.ended & (texts.last_edu > 0)).nonzero(as_tuple=True)
        found = new_boundaries(texts.tokens[rows, :length].tolist(), self.layout.vocabulary, self.segment)
        texts.confirmed[rows] += rows.new_tensor(found)
        texts.boundaries = texts.confirmed + texts.opens[:, judged_after(length).stop : length].sum(1)
        if self.sampling.force_length:
            past_prefix = texts.tokens[:, length : length + 1].eq(FREE).all(1)
            texts.ended |= (texts.confirmed > texts.last_edu) & past_prefix

    def _drafts(self, texts: Texts, most: int) -> dict[int, Draft]:
        vocabulary = self.layout.vocabulary
        drafts = {}
        for number, row, ended in zip(
            texts.number.tolist(), texts.tokens[:, :most].tolist(), texts.ended.tolist(), strict=True
        ):
            ids = [token for token in row if token not in (FREE, vocabulary.end)]
            # A text that is cut off can end inside a character.
            drafts[number] = Draft(vocabulary.text(ids).rstrip("\ufffd").strip(), ended)
        return drafts
