"""Whether two systems differ: in their matches, and in how well they keep the reference's markedness."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse, special

from discorpus.trainers.connectives.scoring.markedness import Cells

ROUNDS = 30_000
_ROUNDS_AT_ONCE = 1000
_TIE = 1e-12


def mcnemar(first: Sequence[bool], second: Sequence[bool]) -> dict[str, Any]:
    """The exact binomial test, given whether each system matches each item."""
    cells = Counter(zip(first, second, strict=True))
    only_first, only_second = cells[True, False], cells[False, True]
    statistic = min(only_first, only_second)
    return {
        "both": cells[True, True],
        "only_first": only_first,
        "only_second": only_second,
        "neither": cells[False, False],
        "statistic": statistic,
        "p": min(1.0, 2 * float(special.bdtr(statistic, only_first + only_second, 0.5))),
    }


def randomisation(
    relations: Sequence[str],
    references: Sequence[str],
    first: Sequence[str],
    second: Sequence[str],
    rounds: int = ROUNDS,
    seed: int = 0,
) -> dict[str, Any]:
    """Approximate randomisation on δ, the mean squared distance from the reference's markedness.

    `p` is the paired test on |δ_first − δ_second|. `one_sided_p` is the paper's test, corrected: the
    share of mixtures whose δ is at most the first system's.
    """
    pairs = [list(zip(relations, each, strict=True)) for each in (references, first, second)]
    cells = Cells(pair for each in pairs for pair in each)
    reference_counts, first_counts, second_counts = map(cells.counts, pairs)
    wanted = cells.markedness(reference_counts)

    def distance(counts: np.ndarray) -> np.ndarray:
        return ((cells.markedness(counts) - wanted) ** 2).mean(-1)

    # Items with the same relation and outputs are interchangeable, so we draw how many of each kind swap.
    kinds = Counter((cells.index[a], cells.index[b]) for a, b in zip(*pairs[1:], strict=True) if a != b)
    unit = sparse.eye_array(len(cells.index), format="csr")
    effects = unit[[b for _, b in kinds]] - unit[[a for a, _ in kinds]]
    sizes = np.array(list(kinds.values()), dtype=int)
    observed = float(distance(first_counts)), float(distance(second_counts))
    random, paired, one_sided = np.random.default_rng(seed), 0, 0
    for done in range(0, rounds, _ROUNDS_AT_ONCE):
        moved = random.binomial(sizes, 0.5, (min(_ROUNDS_AT_ONCE, rounds - done), len(sizes))) @ effects
        mixed, complement = distance(first_counts + moved), distance(second_counts - moved)
        paired += int((abs(mixed - complement) >= abs(observed[0] - observed[1]) - _TIE).sum())
        one_sided += int((mixed <= observed[0] + _TIE).sum())
    return {
        "delta_first": observed[0],
        "delta_second": observed[1],
        "p": (paired + 1) / (rounds + 1),
        "one_sided_p": (one_sided + 1) / (rounds + 1),
        "rounds": rounds,
        "seed": seed,
    }
