"""The network's inputs as plain arrays, shared by both backends and by training."""

from typing import NamedTuple

import numpy as np

from discorpus.annotators.parser.config import ParserConfig
from discorpus.annotators.parser.encoding import CASES, Encoding, Gap

TEXT_EDGE = len(Gap)
"""The boundary type at a text's start and end; the other types are the gaps."""


class EduLayout(NamedTuple):
    """Where a text's EDUs lie among its pieces, and the type of boundary on each side of them."""

    first_pieces: np.ndarray
    last_pieces: np.ndarray
    before: np.ndarray
    after: np.ndarray

    def pooled(self, states: np.ndarray) -> np.ndarray:
        """For each EDU, the states of its first and last pieces, and the mean of all."""
        first, last = self.first_pieces, self.last_pieces
        means = np.add.reduceat(states, first) / (last - first + 1).astype(np.float32)[:, None]
        return np.concatenate([states[first], states[last], means], axis=1)


def edu_layout(encoding: Encoding, edu_words: np.ndarray) -> EduLayout:
    first = encoding.word_pieces[edu_words]
    last = np.maximum(np.concatenate([first[1:], [len(encoding.ids)]]) - 1, first)
    boundaries = np.concatenate([[TEXT_EDGE], encoding.marks[first[1:]] // CASES, [TEXT_EDGE]])
    return EduLayout(first, last, boundaries[:-1], boundaries[1:])


def window_inputs(encoding: Encoding, config: ParserConfig) -> list[np.ndarray]:
    """For each window, a row of piece ids between the encoder's start and end tokens, and a row of marks."""
    windows = []
    for start, end in encoding.windows:
        window = np.zeros((2, end - start + 2), np.int64)
        window[0, 0], window[0, -1] = config.start_id, config.end_id
        window[0, 1:-1], window[1, 1:-1] = encoding.ids[start:end], encoding.marks[start:end]
        windows.append(window)
    return windows
