import math
from functools import cache
from itertools import product

import numpy as np
import pytest

from discorpus.annotators.parser import decoding
from discorpus.annotators.parser.decoding import LONGEST_FREE_SPAN, decode_trees


def scorer_of(score):
    return lambda triples: np.array([[score(*triple), 0.0] for triple in triples.tolist()])


def test_each_text_takes_its_best_splits_in_pre_order():
    # EDUs are numbered across the texts: 0..3, then 4, then 5..7.
    trees = decode_trees([4, 1, 3], scorer_of(lambda first, split, last: 3.0 * (split in (1, 6))))
    assert [[node[:4] for node in tree] for tree in trees] == [
        [(0, 1, 3, ""), (0, 0, 1, "L"), (2, 2, 3, "R")],
        [],
        [(0, 1, 2, ""), (0, 0, 1, "L")],
    ]
    assert math.exp(trees[0][0].split_log_probability) == pytest.approx(math.e**3 / (math.e**3 + 2))


@pytest.mark.parametrize("seed", range(5))
def test_a_full_search_finds_the_tree_with_the_most_expected_spans(monkeypatch, seed):
    monkeypatch.setattr(decoding, "LEAST_CHANCE", 0)
    scores = np.random.default_rng(seed).normal(size=(6, 6, 6))

    @cache
    def trees(first, last):
        """Every tree, as its spans and its chance."""
        odds = np.exp(scores[first, first:last, last] / decoding.TEMPERATURE)
        return [
            ({(first, last)} | left | right, own / odds.sum() * p * q)
            for split, own in enumerate(odds, first)
            for (left, p), (right, q) in product(trees(first, split), trees(split + 1, last))
        ] or [(set(), 1)]

    def expected(spans):
        return sum(chance * len(spans & other) for other, chance in trees(0, 5))

    (found,) = decode_trees([6], scorer_of(lambda *triple: scores[triple]))
    best = max(expected(spans) for spans, _ in trees(0, 5))
    assert expected({(node.first, node.last) for node in found}) == pytest.approx(best)


def test_a_long_chain_keeps_a_bounded_depth():
    (tree,) = decode_trees([1500], scorer_of(lambda first, split, last: -split))
    assert len(tree) == 1499
    assert max(len(node.path) for node in tree) < LONGEST_FREE_SPAN + 10
