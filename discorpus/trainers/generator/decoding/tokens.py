"""Choosing the next token. Nothing here waits for the GPU."""

import torch
from torch import Tensor
from torch.nn import functional

from discorpus.trainers.generator.data.vocabulary import Vocabulary
from discorpus.trainers.generator.plans.sentences import has_stop
from discorpus.trainers.generator.settings import Sampling

FREE = -1
"""The place of a token that is not written."""


class TokenRules:
    """A text holds no markers, starts with a capital or a digit, and ends only after a stop.

    Like the texts of a corpus, it has at most one blank line in a row.
    """

    def __init__(self, vocabulary: Vocabulary, device: torch.device) -> None:
        self.words = vocabulary.tokenizer.decode_batch([[token] for token in range(len(vocabulary))])
        self._end, self.full_stop = vocabulary.end, vocabulary.ids("end.")[-1]
        self._markers = torch.tensor(vocabulary.markers(), dtype=torch.long, device=device)
        opens = [word[:1].isupper() or word[:1].isdigit() for word in self.words]
        self._cannot_open = ~torch.tensor(opens, device=device)
        self._is_stop = torch.tensor([has_stop(word) for word in self.words], device=device)
        (self.stops,) = self._is_stop.nonzero(as_tuple=True)
        self._line_breaks = torch.tensor([word.count("\n") for word in self.words], device=device)
        (self._breaking,) = self._line_breaks.nonzero(as_tuple=True)

    def apply(self, logits: Tensor, written: Tensor, may_end: Tensor) -> Tensor:
        """Shorter texts in `written` start with `FREE`. `logits` is overwritten."""
        latest = functional.pad(written, (2, 0), value=FREE)[:, -2:]
        previous, breaks = latest[:, 1], self._line_breaks[latest] * (latest != FREE)
        logits = logits[:, : len(self.words)].index_fill_(1, self._markers, -torch.inf)
        in_a_row = (breaks.sum(1) * (breaks[:, 1] > 0))[:, None] + self._line_breaks[self._breaking]
        logits[:, self._breaking] = logits[:, self._breaking].masked_fill(in_a_row > 2, -torch.inf)
        end = logits[:, self._end].masked_fill(~may_end, -torch.inf)
        has_stopped = self._is_stop[previous]
        # A model that would end in the middle of a sentence writes the full stop first.
        stop = logits[:, self.full_stop]
        logits[:, self.full_stop] = torch.where(has_stopped, stop, torch.logaddexp(stop, end))
        logits[:, self._end] = end.masked_fill(~has_stopped, -torch.inf)
        return logits.masked_fill_((previous == FREE)[:, None] & self._cannot_open, -torch.inf)


def sample(logits: Tensor, written: Tensor, sampling: Sampling, chance: torch.Generator) -> Tensor:
    """One token for each text. Shorter texts in `written` start with `FREE`. `logits` is overwritten."""
    if 0 < sampling.no_repeat <= written.shape[1]:
        runs = written.unfold(1, sampling.no_repeat, 1)
        latest = written[:, None, written.shape[1] - sampling.no_repeat + 1 :]
        would_repeat = (runs[..., :-1] == latest).all(-1) & (runs[..., 0] != FREE)
        logits.scatter_add_(1, runs[..., -1].clamp(min=0), torch.where(would_repeat, -torch.inf, 0.0))
    best, tokens = logits.topk(min(sampling.top_k, logits.shape[1]))
    shares = (best / sampling.temperature).softmax(-1)
    shares *= shares.cumsum(-1) - shares < sampling.top_p
    # The first of exponential clocks to ring is a fair draw; `multinomial` would wait to check its input.
    clocks = torch.empty_like(shares).exponential_(generator=chance).clamp_(min=1e-20)
    return tokens.gather(1, (shares / clocks).argmax(-1, keepdim=True))[:, 0]
