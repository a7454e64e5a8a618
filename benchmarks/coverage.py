"""How often the intervals of `stats` cover the true share, in simulation.

    python benchmarks/coverage.py

Each thread has its own share, drawn from a beta distribution, and a log-normal number of relations with a
median of 40. A row is 4,000 corpora of two groups. The naive interval takes relations to be independent. The
bootstrap is the percentile bootstrap over threads, on 400 corpora.
"""

from itertools import product

import numpy as np
from scipy.sparse import csr_array

from discorpus.pipelines.analysis.intervals import Shares

ROUNDS, AT_ONCE, RESAMPLES = 200, 20, 500
GAP = 0.02


def simulate(threads, skew, correlation, share, rounds=ROUNDS, is_shared=False):
    """The coverage of our interval, of that for a difference, of the naive one and of the bootstrap.

    With `is_shared`, both groups are parts of the same threads.
    """
    random, found = np.random.default_rng(0), []
    group, number = np.divmod(np.arange(2 * threads), threads)
    for _ in range(rounds):
        sizes = np.ceil(random.lognormal(np.log(40), skew, 2 * threads))
        strength = 1 / correlation - 1
        own = random.beta(share * strength, (1 - share) * strength, (2 * threads, AT_ONCE))
        own = own[number] if is_shared else own
        own[threads:] += GAP * (1 - own[threads:])
        counts = random.binomial(sizes.astype(int)[:, None], own)
        shares = Shares(csr_array(counts), sizes, group, number if is_shared else np.arange(2 * threads))
        (low, high), (_, least, most) = shares.bounds, shares.difference(1, 0)
        gap, seen = GAP * (1 - share), shares.shares[0]
        drawn = random.integers(threads, size=(RESAMPLES, threads))
        resampled = counts[:, :2][drawn].sum(axis=1) / sizes[drawn].sum(axis=1)[:, None]
        ends = np.quantile(resampled, [0.025, 0.975], axis=0)
        covered = (
            (low[0] <= share) & (share <= high[0]),
            (least <= gap) & (gap <= most),
            abs(seen - share) <= 1.96 * np.sqrt(seen * (1 - seen) / shares.totals[0]),
            (ends[0] <= share) & (share <= ends[1]),
        )
        found.append([each.mean() for each in covered])
    return 100 * np.mean(found, axis=0)


if __name__ == "__main__":
    print("| Threads | Sigma of log size | Correlation | Share | Ours | Difference | Naive | Bootstrap |")
    print("|--:" * 8 + "|")
    for case in product((10, 30, 100, 500), (0.5, 1.2), (0.002, 0.02, 0.1), (0.02, 0.12)):
        print("|", " | ".join([*map(str, case), *(f"{each:.1f}" for each in simulate(*case))]), "|")
