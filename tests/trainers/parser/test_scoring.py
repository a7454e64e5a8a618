from dataclasses import replace

import pytest

from discorpus.trainers.parser.scoring import correct_nodes, pieces, score, score_by
from tests.schemas.tree_strategies import build, chain

GOLD = build(["a", "b", "c", "d"], lambda first, _: (first, "Cause", "NS"))
# It misses the boundary before "d", has the wrong nuclearity at the root and the wrong relation below it.
GUESS = build(["a", "b", "c d"], lambda first, _: (first, "Joint", "NS") if first else (0, "Cause", "SN"))


def test_nodes_are_matched_by_characters_and_the_root_counts():
    assert score([GOLD], [GUESS]) == {"seg": 80, "span": 80, "nuclearity": 40, "relation": 40, "full": 0}


def test_scores_are_pooled_over_texts_but_never_matched_across_them():
    assert score([GOLD, GOLD], [GUESS, GOLD])["full"] == pytest.approx(100 * 6 / 11)


def test_score_by_relation():
    assert score_by("relation", [GOLD], [GUESS]) == {
        "Cause": {"precision": 100, "recall": pytest.approx(100 / 3), "f1": 50, "gold": 3, "predicted": 1},
        "Joint": {"precision": 0, "recall": 0, "f1": 0, "gold": 0, "predicted": 1},
    }


def test_correct_nodes():
    guess = replace(GUESS, tree=[GUESS.tree[0], GUESS.tree[1]._replace(relation="Cause")])
    assert correct_nodes(GOLD, guess) == [False, True]


def test_a_prediction_for_another_text_is_refused():
    with pytest.raises(ValueError, match="not for the gold text"):
        score([GOLD], [chain(4)])


@pytest.mark.parametrize(("edus", "sizes"), [(3, []), (4, [4]), (37, [37]), (50, [37])])
def test_pieces_have_4_to_37_edus(edus, sizes):
    assert [len(piece.edus) for piece in pieces(chain(edus))] == sizes
