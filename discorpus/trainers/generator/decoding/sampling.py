"""Choosing the next token. Nothing here waits for the GPU."""

import torch
from torch import Tensor

from discorpus.trainers.generator.settings import Sampling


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
