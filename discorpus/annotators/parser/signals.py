"""What the encoder itself says of connectives, word by word.

Two word classifiers give each word's *signals*: whether an explicit connective starts or goes on there, and
whether an implicit relation lies just before it, each with its sense. Unlike the heads, they are learnt
together with the encoder, and larger parsers can teach them.
"""

import numpy as np

from discorpus.annotators.parser.anchors import IMPLICIT, Anchors
from discorpus.annotators.parser.config import SIGNAL_CLASSIFIERS, SIGNAL_SENSES, SIGNALS
from discorpus.schemas.connectives.example import at_depth

NONE, SENSES, GOES_ON = 0, slice(1, 1 + len(SIGNAL_SENSES)), 1 + len(SIGNAL_SENSES)
"""The columns of each classifier. Only the explicit one has the last."""


def sense_column(sense: str) -> int:
    name = at_depth(sense, 2).partition("+")[0]
    return SENSES.start + SIGNAL_SENSES.index(name if name in SIGNAL_SENSES else "")


def signal_chances(word_scores: np.ndarray) -> list[np.ndarray]:
    """The explicit classifier's probabilities, and the implicit one's."""
    odds = np.exp(word_scores[:, SIGNALS].astype(np.float64))
    return [odds[:, part] / odds[:, part].sum(axis=1, keepdims=True) for part in SIGNAL_CLASSIFIERS]


def anchor_signals(word_scores: np.ndarray, anchors: Anchors) -> np.ndarray:
    """For each anchor, the chance that it has a relation of each of `SIGNAL_SENSES`."""
    explicit, implicit = signal_chances(word_scores)
    first, past = anchors.first_words, anchors.past_words
    goes_on = np.append(explicit[:, GOES_ON], 0)
    so_far = np.log(explicit[:, GOES_ON]).cumsum()
    is_whole = np.exp(so_far[np.maximum(past - 1, first)] - so_far[first]) * (1 - goes_on[past])
    is_implicit = anchors.entries[:, None] == IMPLICIT
    return np.where(is_implicit, implicit[first, SENSES], explicit[first, SENSES] * is_whole[:, None])
