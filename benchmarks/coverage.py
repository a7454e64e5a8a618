"""How often the intervals of `stats` cover the true share, in simulation.

    python benchmarks/coverage.py [DIR]

Each thread has its own share, drawn from a beta distribution, and a log-normal number of relations with a
median of 40. A row is 4,000 corpora of two groups. The naive interval takes relations to be independent. The
bootstrap is the percentile bootstrap over threads, on 400 corpora. With DIR, corpora are also drawn from its
real threads, and the truth is its own share of each relation.
"""

import sys

import numpy as np
from scipy.sparse import csr_array

from discorpus import open_corpus
from discorpus.pipelines.analysis.intervals import Shares

ROUNDS, AT_ONCE, RESAMPLES = 200, 20, 500
GAP = 0.02
# Threads, the sigma of their log sizes, the correlation within a thread, and the share.
CASES = [(threads, 0.8, 0.03, 0.12) for threads in (10, 20, 50, 500)]
CASES += [(100, 0.8, 0.001, 0.12), (100, 0.8, 0.2, 0.12), (100, 1.5, 0.03, 0.12)]
CASES += [(100, 0.8, 0.03, 0.02), (100, 0.8, 0.2, 0.02)]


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


def resample(folder, sizes=(20, 100, 500), corpora=2000):
    relations = open_corpus(folder).table("relations").group_by("thread_id", "relation").len().collect()
    wide = relations.sort("thread_id", "relation").pivot("relation", index="thread_id").drop("thread_id")
    counts = wide.fill_null(0).to_numpy().astype(float)
    truth = counts.sum(axis=0) / counts.sum()
    for threads in sizes:
        drawn = counts[np.random.default_rng(0).integers(len(counts), size=threads * corpora)]
        low, high = Shares(
            csr_array(drawn), drawn.sum(axis=1), *np.divmod(np.arange(len(drawn)), threads)
        ).bounds
        covered = 100 * ((low <= truth) & (truth <= high)).mean(axis=0)
        each = ", ".join(
            f"{name} {value:.1f}" for value, name in sorted(zip(covered, wide.columns, strict=True))
        )
        print(f"{threads} real threads: {covered.mean():.1f} on average; {each}")


if __name__ == "__main__":
    print("| Threads | Sigma of log size | Correlation | Share | Ours | Difference | Naive | Bootstrap |")
    print("|--:" * 8 + "|")
    for case in CASES:
        print("|", " | ".join([*map(str, case), *(f"{each:.1f}" for each in simulate(*case))]), "|")
    if sys.argv[1:]:
        resample(sys.argv[1])
