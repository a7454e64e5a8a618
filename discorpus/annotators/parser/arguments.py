"""From the chances of where a relation's arguments start and end, to the two ranges of EDUs.

The likeliest range is often one of several that are nearly as likely. So we take the one that is expected to
overlap the true range best, which tends to lie between them.
"""

import numpy as np

from discorpus.annotators.parser.anchors import BEFORE, OFFSETS
from discorpus.annotators.parser.decoding import TEMPERATURE

IMPOSSIBLE = -1e4
LEAST_DICE = 0.7
"""An argument counts as right if it overlaps the true one by this much."""
RIVALS = 8
WORTH_OF_OVERLAP = 0.25

_PLACES = np.arange(len(OFFSETS))
# The first and last places of each range in a window: those that hold the anchor, and those beside it.
_AROUND = np.argwhere((_PLACES[:, None] <= BEFORE) & (_PLACES >= BEFORE))
_BESIDE = np.argwhere((_PLACES[:, None] <= _PLACES) & ((_PLACES[:, None] > BEFORE) | (_PLACES < BEFORE)))


def choose_arguments(
    pointers: np.ndarray, may_start: np.ndarray, edus: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first and last places of the anchor's own argument and of the other, and their log probabilities.

    Each input has a row for each anchor, over the places of its window; `edus` holds their offsets. The other
    argument is chosen first, and the anchor's own may not reach into it.
    """
    own_first, own_last, other_first, other_last = pointers.transpose(2, 0, 1)
    other, other_score = _best_range(np.where(may_start, other_first, IMPOSSIBLE), other_last, _BESIDE, edus)
    first, last = other[:, :1], other[:, 1:]
    own_first = np.where((first > BEFORE) | (last < _PLACES), own_first, IMPOSSIBLE)
    own_last = np.where((last < BEFORE) | (first > _PLACES), own_last, IMPOSSIBLE)
    own, own_score = _best_range(own_first, own_last, _AROUND, edus)
    return np.hstack([own, other]), np.column_stack([own_score, other_score])


def _best_range(
    first_scores: np.ndarray, last_scores: np.ndarray, ranges: np.ndarray, edus: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    rows = np.arange(len(edus))
    scores = first_scores[:, ranges[:, 0]] + last_scores[:, ranges[:, 1]]
    likeliest = (-scores).argsort(axis=1, kind="stable")[:, :RIVALS]
    scores, rivals = scores[rows[:, None], likeliest], ranges[likeliest]
    starts, ends = edus[rows[:, None], rivals[..., 0], :1], edus[rows[:, None], rivals[..., 1], 1:]
    shared = np.minimum(ends, ends.swapaxes(1, 2)) - np.maximum(starts, starts.swapaxes(1, 2))
    lengths = ends - starts
    dice = 2 * np.maximum(shared, 0) / (lengths + lengths.swapaxes(1, 2))
    chances = np.exp((scores - scores[:, :1]) / TEMPERATURE)
    worths = (((dice >= LEAST_DICE) + WORTH_OF_OVERLAP * dice) * chances[:, None]).sum(axis=2)
    best = np.where(scores > IMPOSSIBLE / 2, worths, 0).argmax(axis=1)
    return rivals[rows, best], scores[rows, best]
