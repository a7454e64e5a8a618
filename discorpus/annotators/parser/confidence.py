"""The probability that a node is right in span, nuclearity and relation."""

from collections.abc import Sequence
from math import log

import numpy as np

from discorpus.annotators.parser.decoding import Decision


def node_evidence(
    decisions: Sequence[Decision], label_log_probabilities: Sequence[float], boundaries: Sequence[float]
) -> np.ndarray:
    """A row a node. `boundaries` has the log probability of each EDU's start, and then of the text's end."""
    return np.array(
        [
            (
                label,
                node.split_log_probability,
                node.parent_log_probability,
                boundaries[node.first] + boundaries[node.last + 1],
                node.path_log_probability,
                boundaries[node.split + 1],
                log(min(node.last - node.first, 36)),  # Calibration sees no longer spans.
                not node.path,
                1.0,
            )
            for node, label in zip(decisions, label_log_probabilities, strict=True)
        ]
    )


def confidences(evidence: np.ndarray, calibration: Sequence[float]) -> np.ndarray:
    """Before calibration, the product of the probabilities of the node's own decisions."""
    if not calibration:
        return np.exp(evidence[:, :4].sum(axis=1))
    return 0.5 + 0.5 * np.tanh((evidence * calibration).sum(axis=1) / 2)
