import pytest

from discorpus.schemas.tree import Discourse, Edu
from discorpus.trainers.evaluation.metrics import control
from discorpus.trainers.evaluation.outputs import NotComputed, Output, Parsed
from discorpus.trainers.generator.plans.distances import edit_distances
from discorpus.trainers.generator.plans.notation import read_brackets
from discorpus.trainers.generator.plans.plan import Phrase, Plan

ASKED = "(Elaboration:NS _ (Contrast:NN (Attribution:SN _ _) _))"


def parsed(asked, found, phrases=(), experiment="test", words=None):
    """A text with one word for each EDU of the `found` tree."""
    tree = list(read_brackets(found)) if found else []
    words = words or ["abc"] * (len(tree) + 1)
    text = " ".join(words)
    edus = [Edu(4 * number, 4 * number + 3) for number in range(len(words))]
    output = Output(text, plan=Plan(read_brackets(asked), phrases), experiment=experiment)
    return Parsed(output, Discourse(text, edus, tree), [text])


def test_worked_edit_distances():
    found = read_brackets("(Explanation:NS (Contrast:NS _ _) _)")
    assert edit_distances(read_brackets(ASKED), found) == pytest.approx((4 / 9, 5 / 9, 6 / 9))


def test_edit_distance_is_0_for_the_same_tree_1_for_none_and_can_pass_1():
    asked = read_brackets(ASKED)
    assert edit_distances(asked, asked) == (0, 0, 0)
    assert edit_distances(asked, []) == (1, 1, 1)
    assert edit_distances(read_brackets("(Elaboration:NS _ _)"), asked) == (2, 2, 2)


def test_a_node_in_place_is_not_taken_by_its_sibling():
    asked = read_brackets("(Joint:NN (Cause:NS _ _) (Contrast:NN _ _))")
    assert edit_distances(asked, read_brackets("(Joint:NN _ (Contrast:NN _ _))")).complete == 3 / 9


def test_open_labels_cost_nothing():
    assert edit_distances(read_brackets("(? _ (Contrast (? _ _) _))"), read_brackets(ASKED)) == (0, 0, 0)


def test_recall_counts_missing_positions_and_conditional_recall_does_not():
    texts = [parsed(ASKED, "(Elaboration:SN _ (Joint:NN _ _))"), parsed(ASKED, ASKED, experiment="recall")]
    result = control.relation_recall(texts, {})
    assert result["scores"] == {"recall": 1 / 3, "conditional": 1 / 2}
    assert result["by_relation"]["Attribution"] == {"recall": 0, "conditional": None, "nodes": 1}
    (size,) = result["by_edus"]
    assert (size["edus"], size["texts"], size["by_relation"]["Contrast"]["recall"]) == (4, 2, 0.5)


def test_length_control_keeps_the_sweep_apart():
    two, three = "(Joint:NN _ _)", "(Joint:NN _ (Joint:NN _ _))"
    texts = [parsed(two, three), parsed(three, ASKED), parsed(ASKED, None, experiment="length")]
    result = control.length_control(texts, {})
    assert result["scores"] == {"edu_error": 1, "exact_edus": 0, "edu_correlation": pytest.approx(1)}
    assert result["sweep"] == [{"edus": 4, "texts": 1, "produced_edus": 1, "words": 1, "sentences": 1}]
    assert control.length_control(texts[:1], {})["scores"]["edu_correlation"] is None


def test_keyphrases_match_whole_words_and_their_places():
    phrases = [Phrase("red fox", 1), Phrase("hen", 0), Phrase("ox"), Phrase("old hen", 9)]
    text = parsed(ASKED, ASKED, phrases, words=["Red", "fox", "ate", "hen"])
    scores = control.keyphrase_coverage([text], {})["scores"]
    assert scores == {"phrases": 2 / 4, "phrase_words": 2.5 / 4, "in_place": 1 / 3}


def test_texts_without_plans_are_not_scored():
    text = Parsed(Output("Hi."), Discourse("Hi.", [Edu(0, 3)], []), ["Hi."])
    for metric in control.edit_distance, control.relation_recall, control.keyphrase_coverage:
        with pytest.raises(NotComputed, match="no output has"):
            metric([text], {})
