"""What the encoder itself says of connectives, word by word.

Two word classifiers give each word's *signals*: whether an explicit connective starts or goes on there, and
whether an implicit relation lies just before it, each with its sense. Unlike the heads, they are learnt
together with the encoder, and larger parsers can teach them.
"""

from discorpus.annotators.parser.config import SIGNAL_SENSES
from discorpus.schemas.connectives.example import at_depth

NONE, SENSES, GOES_ON = 0, slice(1, 1 + len(SIGNAL_SENSES)), 1 + len(SIGNAL_SENSES)
"""The columns of each classifier. Only the explicit one has the last."""


def sense_column(sense: str) -> int:
    name = at_depth(sense, 2).partition("+")[0]
    return SENSES.start + SIGNAL_SENSES.index(name if name in SIGNAL_SENSES else "")
