import math

import numpy as np
import pytest

from discorpus.annotators.parser.decoding import LONGEST_FREE_SPAN, decode_trees


def scorer_of(score):
    return lambda triples: np.array([[score(*triple), 0.0] for triple in triples.tolist()])


def test_each_text_takes_its_best_splits_in_pre_order():
    # EDUs are numbered across the texts: 0..3, then 4, then 5..7.
    trees = decode_trees([4, 1, 3], scorer_of(lambda first, split, last: float(split in (1, 6))))
    assert [[node[:4] for node in tree] for tree in trees] == [
        [(0, 1, 3, ""), (0, 0, 1, "L"), (2, 2, 3, "R")],
        [],
        [(0, 1, 2, ""), (0, 0, 1, "L")],
    ]
    assert math.exp(trees[0][0].split_log_probability) == pytest.approx(math.e / (math.e + 2))


def test_a_long_chain_keeps_a_bounded_depth():
    (tree,) = decode_trees([1500], scorer_of(lambda first, split, last: -split))
    assert len(tree) == 1499
    assert max(len(node.path) for node in tree) < LONGEST_FREE_SPAN + 10
