import pytest
from hypothesis import given
from hypothesis import strategies as st

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.formats.files import write_tree
from discorpus.schemas.relations import relation_class
from discorpus.schemas.tree import Node
from discorpus.trainers.generator.plans.notation import read_brackets, write_brackets
from discorpus.trainers.generator.plans.plan import Phrase, check_plan, leaf_paths
from discorpus.trainers.generator.plans.request import Request, read_phrase
from discorpus.trainers.generator.settings import Limits
from tests.schemas.tree_strategies import chain, discourses


def planned(tree):
    return Request(tree=tree).plan(Limits(), parse=None)


def test_brackets_give_nodes_in_pre_order():
    tree = read_brackets("(elaboration:ns _ (Contrast (?:SN _ _)_))")
    assert tree == (
        Node(0, 0, 3, "", "Elaboration", "NS"),
        Node(1, 2, 3, "R", "Contrast", "Null"),
        Node(1, 1, 2, "RL", "Null", "SN"),
    )
    positions = [int("1" + path.translate({76: "0", 82: "1"}), 2) - 1 for path in leaf_paths(tree)]
    assert positions == [1, 11, 12, 6]
    assert write_brackets(read_brackets("((_ _) _)")) == "(? (? _ _) _)"


@given(discourses().filter(lambda discourse: discourse.tree))
def test_brackets_round_trip(discourse):
    tree = tuple(node._replace(relation=relation_class(node.relation)) for node in discourse.tree)
    assert read_brackets(write_brackets(tree)) == tree


@given(st.lists(st.sampled_from(["(", "(", ")", ")", "_", "_", " ", "Joint", ":", "NN", "?"])).map("".join))
def test_any_notation_gives_a_sound_tree_or_a_message(notation):
    try:
        plan = planned(notation)
    except DiscorpusError as error:
        assert "malformed at character" in str(error)
    else:
        check_plan(plan, 37)


@pytest.mark.parametrize(
    ("notation", "message"),
    [
        ("", "it is empty"),
        ("(Joint _ (Joint _ _)", "character 1: this bracket is never closed"),
        ("(Joint _ (Joint _ _ _))", "character 10: this bracket needs 2 children, and has 3"),
        ("(Joint _ _) _", "character 13: '_' is outside"),
        ("(Joint _ dog)", "character 10: 'dog' stands where"),
        ("(Joint:XY _ _)", "nuclearity 'XY'"),
        ("(Joint _ (Contrst _ _))", "character 10. Unknown relation 'Contrst'"),
        ("(" * 10**6, "longer than"),
        ("tree.txt", "not a tree file"),
    ],
    ids=lambda value: value[:30],
)
def test_a_malformed_tree_is_told_where(notation, message):
    with pytest.raises(DiscorpusError, match=message):
        planned(notation)


@pytest.mark.parametrize("name", ["plan (1).rs3", "plan.dis"])
def test_a_tree_file_gives_its_shape_in_our_classes(tmp_path, name):
    write_tree(chain(3, "adversative-concession"), tmp_path / name)
    tree = planned(str(tmp_path / name)).tree
    assert [node.relation for node in tree] == ["Contrast"] * 2
    assert write_brackets(tree) == "(adversative-concession:NS _ (adversative-concession:NS _ _))"
    write_tree(chain(40), tmp_path / name)
    with pytest.raises(DiscorpusError, match=r"plan.* cannot be a plan. The tree has 40 EDUs"):
        planned(tmp_path / name)


def test_only_a_final_number_places_a_phrase():
    assert read_phrase("red fox @2") == Phrase("red fox", 1)
    assert read_phrase("me@home") == Phrase("me@home")
