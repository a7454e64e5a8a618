"""The order in which examples are trained on."""

import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch

from discorpus.schemas.errors import DiscorpusError

POOL_BATCHES = 50
NO_TARGET = -100
"""What torch's cross-entropy passes over."""


class SimilarLengths(torch.utils.data.Sampler):
    """Shuffled batches that need little padding. Unlike Trainer's, a resumed run draws the same ones."""

    def __init__(self, lengths: Sequence[int], batch_size: int, seed: int) -> None:
        self._lengths, self._size, self._seed, self._epoch = lengths, batch_size, seed, 0

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def __len__(self) -> int:
        return len(self._lengths)

    def __iter__(self) -> Iterator[int]:
        chance = random.Random(f"{self._seed} {self._epoch}")
        order = chance.sample(range(len(self)), len(self))
        left_over, pool = len(self) % self._size, self._size * POOL_BATCHES
        batches = []
        for start in range(left_over, len(order), pool):
            ranked = sorted(order[start : start + pool], key=self._lengths.__getitem__)
            batches += [ranked[at : at + self._size] for at in range(0, len(ranked), self._size)]
        chance.shuffle(batches)
        return itertools.chain(*batches, order[:left_over])


class Passes(torch.utils.data.IterableDataset):
    """A stream, over and over, so that a resumed run finds its place by counting batches."""

    def __init__(self, stream: Iterable[Any]) -> None:
        self._stream = stream

    def __iter__(self) -> Iterator[Any]:
        for epoch in itertools.count():
            if hasattr(self._stream, "set_epoch"):
                self._stream.set_epoch(epoch)
            examples = iter(self._stream)
            if (first := next(examples, None)) is None:
                raise DiscorpusError("There are no examples to train on.")
            yield first
            yield from examples
