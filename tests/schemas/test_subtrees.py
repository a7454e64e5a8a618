from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from discorpus.schemas.subtrees import check_discourse, maximal_spans, maximal_subtrees, subtree
from discorpus.schemas.tree import Discourse, Edu, Node
from tests.schemas.tree_strategies import chain, discourses


def test_a_subtree_has_its_own_offsets_and_root():
    assert subtree(chain(4), 2, 3) == Discourse(
        "e2 e3", [Edu(0, 2), Edu(3, 5)], [Node(0, 0, 1, "", "Elaboration", "NS")]
    )
    assert subtree(chain(4), 1, 1) == Discourse("e1", [Edu(0, 2)], [])


@pytest.mark.parametrize("span", [(0, 1), (1, 2), (2, 4), (-1, 0), (2, 1)])
def test_a_span_that_is_no_node_is_refused(span):
    with pytest.raises(ValueError, match="EDUs"):
        subtree(chain(4), *span)


@given(discourses())
def test_every_node_is_a_valid_subtree(discourse):
    for node in discourse.tree:
        part = subtree(discourse, node.first, node.last)
        check_discourse(part)
        assert (part.tree[0].split + node.first, part.tree[0].relation) == (node.split, node.relation)


@given(discourses(), st.integers(1, 8))
def test_maximal_subtrees_cover_the_text_and_could_be_no_larger(discourse, limit):
    parts = maximal_subtrees(discourse, limit)
    assert " ".join(part.text for part in parts) == discourse.text
    assert all(len(part.edus) <= limit for part in parts)
    assert sum(len(part.tree) for part in parts) == sum(n.last - n.first < limit for n in discourse.tree)


def test_an_edu_that_cannot_fit_is_left_out():
    assert maximal_spans(chain(4), lambda first, last: not first <= 1 <= last) == [(0, 0), (2, 3)]


def test_depth_has_no_limit():
    deep = chain(3000)
    check_discourse(deep)
    assert [len(part.edus) for part in maximal_subtrees(deep, 37, min_edus=2)] == [37]


GOOD = chain(3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"text": "e0 e1 e2 more"}, "in no EDU"),
        ({"text": "e0,e1 e2"}, "in no EDU"),
        ({"text": "e0 e1 e"}, "outside the text"),
        ({"text": "e  e1 e2"}, "white space"),
        ({"tree": GOOD.tree[:1]}, "cannot have"),
        ({"tree": GOOD.tree[::-1]}, "out of place"),
        ({"tree": [GOOD.tree[0], GOOD.tree[1]._replace(path="L")]}, "out of place"),
        ({"tree": [GOOD.tree[0], GOOD.tree[1]._replace(nuclearity="SS")]}, "nuclearity"),
    ],
)
def test_faults_are_named(change, cause):
    with pytest.raises(ValueError, match=cause):
        check_discourse(replace(GOOD, **change))
