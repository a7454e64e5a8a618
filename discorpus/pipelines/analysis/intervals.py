"""Shares with 95% intervals, where the things counted come in threads.

Posts of one thread resemble each other, so the thread is what is resampled. The jackknife leaves each thread
out in turn, which needs no seed and takes one pass. Its variance gives the number of independent items that
the sample is worth, and Wilson's interval for that number keeps rare shares above zero.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri, stdtrit


@dataclass
class Shares:
    """Of each value in each group. A unit is the part of one thread that is in one group.

    The results are arrays of groups by values.
    """

    cells: csr_array
    """The count of each value in each unit."""
    sizes: np.ndarray
    """All that each unit holds, which is not 0, and can include values that have no column."""
    group: np.ndarray
    thread: np.ndarray
    """The numbers of each unit's group and thread. Groups are numbered from 0, without gaps."""

    @cached_property
    def totals(self) -> np.ndarray:
        return np.bincount(self.group, self.sizes)[:, None]

    @cached_property
    def threads(self) -> np.ndarray:
        return np.bincount(self.group)[:, None]

    @cached_property
    def counts(self) -> np.ndarray:
        return self._sum(np.ones(len(self.sizes)), self.cells)

    @cached_property
    def shares(self) -> np.ndarray:
        return self.counts / self.totals

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """One thread says nothing of how threads vary, so its interval is from 0 to 1."""
        share, total = self.shares, self.totals
        # Threads of unequal sizes count for fewer (Kish), and few threads give an unsure variance.
        freedom = np.maximum(total**2 / np.bincount(self.group, self.sizes**2)[:, None] - 1, 1)
        variance = self._spread * (self.threads - 1) / self.threads
        binomial = share * (1 - share)
        # One over the number of items that they are worth. A share of 0 or 1 shows no variance to go by.
        dearth = np.divide(variance, binomial, out=1 / total + 0 * share, where=binomial > 0)
        # Threads that agree by chance must not give a narrower interval than independent items would.
        width = np.maximum(stdtrit(freedom, 0.975) ** 2 * dearth, ndtri(0.975) ** 2 / total)
        centre, half = share + width / 2, np.sqrt(width * binomial + width**2 / 4)
        low, high = (centre - half) / (1 + width), (centre + half) / (1 + width)
        return np.where(self.threads > 1, low, 0).clip(0, share), np.where(self.threads > 1, high, 1).clip(
            share, 1
        )

    def difference(self, first: int, second: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first group's shares less the second's, with their bounds, by Newcombe's method.

        A thread can be in both groups, as with two months. It is then left out of both at once.
        """
        units = [np.flatnonzero(self.group == each) for each in (first, second)]
        _, *places = np.intersect1d(self.thread[units[0]], self.thread[units[1]], return_indices=True)
        one, other = (each[shared] for each, shared in zip(units, places, strict=True))
        scale = np.sqrt(self._spread[first] * self._spread[second])
        correlation = np.divide(
            self._products(one, other, first, second), scale, out=0 * scale, where=scale > 0
        )

        def reach(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            return np.sqrt(np.maximum(a**2 + b**2 - 2 * correlation.clip(-1, 1) * a * b, 0))

        below, above = self.shares - self.bounds[0], self.bounds[1] - self.shares
        gap = self.shares[first] - self.shares[second]
        return gap, gap - reach(below[first], above[second]), gap + reach(above[first], below[second])

    @cached_property
    def _weights(self) -> np.ndarray:
        """Leaving a unit out moves a share by `weight * (share * size - count)`."""
        return 1 / np.maximum(self.totals[self.group, 0] - self.sizes, 1)

    @cached_property
    def _spread(self) -> np.ndarray:
        """The sum of the squares of those moves, multiplied out so that empty cells cost nothing."""
        weights, sizes, share = self._weights**2, self.sizes, self.shares
        spread = share**2 * np.bincount(self.group, weights * sizes**2)[:, None]
        spread += self._sum(weights, self.cells.power(2)) - 2 * share * self._sum(weights * sizes, self.cells)
        return np.maximum(spread, 0)

    def _products(self, one: np.ndarray, other: np.ndarray, first: int, second: int) -> np.ndarray:
        """The same for the products of two groups' moves, given their units of the same threads."""
        weights = self._weights[one] * self._weights[other]
        size_a, size_b, cells_a, cells_b = (
            self.sizes[one],
            self.sizes[other],
            self.cells[one],
            self.cells[other],
        )
        share_a, share_b = self.shares[first], self.shares[second]
        return (
            share_a * share_b * (weights * size_a * size_b).sum()
            - share_a * ((weights * size_a) @ cells_b)
            - share_b * ((weights * size_b) @ cells_a)
            + weights @ cells_a.multiply(cells_b)
        )

    def _sum(self, weights: np.ndarray, cells: csr_array) -> np.ndarray:
        return (csr_array((weights, (self.group, np.arange(len(weights))))) @ cells).toarray()
