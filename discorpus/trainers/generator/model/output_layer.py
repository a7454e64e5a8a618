"""The loss of the output layer, which is half of a small model's work."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from discorpus.trainers.generator.data.layout import rounded_up
from discorpus.trainers.harness.sampling import NO_TARGET

# A matrix product with GPT-2's 50,257 columns cannot use a GPU's fastest kernels.
VOCABULARY_MULTIPLE = 64
COMMON_TOKENS = 1500


def exact_logits(head: nn.Linear, states: Tensor) -> Tensor:
    """In full precision: GPT-2's lie near -100, where 16 bits cannot tell them apart."""
    with torch.autocast(states.device.type, enabled=False):
        return head(states.float())


def word_loss(head: nn.Linear, states: Tensor, targets: Tensor, training: bool) -> Tensor:
    """The sum of the cross-entropies. While a CPU trains, it is an estimate."""
    if training and states.is_cpu:
        logits, targets = _sampled_logits(head, states, targets)
    elif torch.is_autocast_enabled(states.device.type) and head.weight.requires_grad:
        logits = _half_logits(head, states)
    else:
        logits = exact_logits(head, states)
    return functional.cross_entropy(logits.float(), targets, reduction="sum")


def _sampled_logits(head: nn.Linear, states: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """A sampled softmax: the batch's own tokens and a draw from the rest, with the targets renumbered.

    A BPE vocabulary is roughly in order of frequency, so later tokens are drawn less often, and count more.
    """
    chances = (COMMON_TOKENS / torch.arange(1, len(head.weight) + 1)).clamp_(max=1)
    chances[targets.clamp(min=0)] = 1
    (tokens,) = chances.bernoulli().nonzero(as_tuple=True)
    bias = -chances[tokens].log() + (0 if head.bias is None else head.bias[tokens])
    with torch.autocast("cpu", enabled=False):
        logits = functional.linear(states.float(), head.weight.index_select(0, tokens), bias)
    return logits, torch.searchsorted(tokens, targets).masked_fill_(targets == NO_TARGET, NO_TARGET)


def _half_logits(head: nn.Linear, states: Tensor) -> Tensor:
    """It takes a copy of the head, which a frozen model is spared."""
    size = len(head.weight)
    weight = head.weight.to(torch.get_autocast_dtype(states.device.type))
    weight = functional.pad(weight, (0, 0, 0, rounded_up(size, VOCABULARY_MULTIPLE) - size))
    # Centring keeps the probabilities, and brings the logits to where 16 bits are exact enough.
    weight -= weight[:size].detach().mean(0)
    logits = functional.linear(states, weight)[:, :size]
    return logits if head.bias is None else logits + head.bias
