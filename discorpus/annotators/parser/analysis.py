"""What the network made of one text, before it is put into the public types."""

from typing import NamedTuple

import numpy as np

from discorpus.annotators.parser.decoding import Decision
from discorpus.annotators.parser.encoding import Encoding
from discorpus.schemas.tree import Edu


class Analysis(NamedTuple):
    encoding: Encoding
    states: np.ndarray
    word_scores: np.ndarray
    edu_words: np.ndarray
    edus: list[Edu]
    decisions: list[Decision]
