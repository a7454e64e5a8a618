"""The probability that a node or a connective is wholly right, from the evidence of its decisions."""

from collections.abc import Sequence
from math import log

import numpy as np

from discorpus.annotators.parser.analysis import Analysis
from discorpus.annotators.parser.config import EDU_START


def node_evidence(analysis: Analysis) -> np.ndarray:
    """A row a node."""
    no, yes = analysis.word_scores[analysis.edu_words[1:], EDU_START].T
    # The log probability of each EDU's start, and then of the text's end.
    boundaries = [0.0, *(yes - np.logaddexp(no, yes)).tolist(), 0.0]
    return np.array(
        [
            (
                log(node.label_chances[node.label]),
                node.split_log_probability,
                node.parent_log_probability,
                boundaries[node.first] + boundaries[node.last + 1],
                node.path_log_probability,
                boundaries[node.split + 1],
                log(min(node.last - node.first, 36)),  # Calibration sees no longer spans.
                not node.path,
                1.0,
            )
            for node in analysis.decisions
        ]
    )


def confidences(evidence: np.ndarray, calibration: Sequence[float]) -> np.ndarray:
    """Before calibration, the product of the first four columns, which are its own log probabilities."""
    if not calibration:
        return np.exp(evidence[:, :4].sum(axis=1))
    return 0.5 + 0.5 * np.tanh((evidence * calibration).sum(axis=1) / 2)
