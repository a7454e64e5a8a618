import pytest

from discorpus.schemas.tree import Connective, Discourse
from discorpus.trainers.parser.connective_scoring import score_connectives, verdicts
from discorpus.trainers.parser.data.gdtb import GoldRelation
from discorpus.trainers.parser.data.treebanks import read_treebanks

TEXT = "It rained. We left because we were wet."
RESULT, REASON, LIST = "Contingency.Cause.Result", "Contingency.Cause.Reason", "Expansion.Conjunction"
GOLD = [
    GoldRelation(11, 11, [RESULT], [(0, 10)], [(11, 39)]),
    GoldRelation(19, 26, [LIST, REASON], [(11, 18)], [(27, 39)]),
]


@pytest.mark.parametrize(
    ("guess", "right"),
    [
        (Connective(19, 26, RESULT, 11, 18, 30, 39), (True, True, True)),
        (Connective(19, 26, REASON, 0, 18, 27, 39), (True, True, False)),
        (Connective(19, 26, "Temporal.Synchronous", 11, 18, 27, 39), (True, False, True)),
        (Connective(19, 29, REASON, 11, 18, 30, 39), (False, False, False)),
    ],
)
def test_span_second_level_sense_and_arguments_are_judged_apart(guess, right):
    assert verdicts(GOLD, TEXT, [guess]) == [(*right, all(right))]


def test_kinds_are_scored_apart_and_beside_the_commonest_sense():
    guesses = [
        Connective(11, 11, LIST, 0, 10, 11, 39),
        Connective(19, 26, REASON, 11, 18, 27, 39),
        Connective(30, 34, LIST, 11, 18, 27, 39),
    ]
    scores = score_connectives([GOLD], [Discourse(TEXT, [], [], connectives=guesses)])
    assert scores["explicit"]["span"] == scores["explicit"]["sense"] == pytest.approx(200 / 3)
    implicit = scores["implicit"]
    assert (implicit["span"], implicit["sense"], implicit["majority"]["sense"]) == (100, 0, 100)
    assert scores["by_sense"]["Contingency.Cause"]["recall"] == 50


def test_gdtb_is_moved_to_the_text_as_written(real_data):
    (document,) = read_treebanks([real_data / "gum/rs4/GUM_vlog_appearance.rs4"])
    text, first = document.discourse.text, next(each for each in document.relations if each.is_explicit)
    assert (text[first.start : first.end], first.senses) == ("because", [REASON])
    assert all(node.label for node in document.discourse.tree)
