import pyarrow as pa

from discorpus.schemas.annotation import Annotation
from discorpus.schemas.relations import FINE_LABELS, agrees, relation_class
from discorpus.schemas.release.columns import CONNECTIVES, TREE
from discorpus.schemas.tree import Connective, Edu, Node

TEXT = "It rained. We left because we were wet."
UNSAID = Connective(11, 11, "Contingency.Cause.Result", 0, 10, 11, 39, 0.5)
BECAUSE = Connective(19, 26, "Contingency.Cause.Reason", 11, 18, 27, 39, 0.25)
RAIN = Annotation(
    TEXT,
    [Edu(0, 10), Edu(11, 18), Edu(19, 39)],
    [
        Node(0, 0, 2, "", "Background", "SN", 0.5, "context-background"),
        Node(1, 1, 2, "R", "Cause", "NS", 0.75, "causal-cause"),
    ],
    [],
    connectives=[UNSAID, BECAUSE],
)


def test_each_node_gives_its_own_signal():
    assert [RAIN.signal(node) for node in RAIN.tree] == [UNSAID, BECAUSE]
    assert (UNSAID.is_explicit, BECAUSE.is_explicit) == (False, True)


def test_labels_and_connectives_survive_plain_values_and_arrow():
    values = RAIN.to_dict()
    assert Annotation.from_dict(values) == RAIN
    assert pa.array([RAIN.tree], TREE).to_pylist() == [values["tree"]]
    assert pa.array([RAIN.connectives], CONNECTIVES).to_pylist() == [values["connectives"]]


def test_a_row_of_format_1_has_no_labels_or_connectives():
    values = RAIN.to_dict()
    del values["connectives"], values["tree"][0]["label"]
    old = Annotation.from_dict(values)
    assert (old.connectives, old.tree[0].label, old.signal(old.tree[0])) == ([], None, None)


def test_gum_has_32_labels_each_of_one_class():
    assert len(FINE_LABELS) == 32
    assert all(relation_class(label) == relation for label, relation in FINE_LABELS.items())
    assert agrees("adversative-contrast", "Contrast", "NN")
    assert not agrees("adversative-concession", "Contrast", "NN")
