import pytest

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.relations import LABELS, relation_class
from discorpus.schemas.tree import RELATIONS


def test_each_class_is_its_own_and_no_label_has_two():
    assert tuple(LABELS) == RELATIONS
    for name, labels in LABELS.items():
        assert {relation_class(label) for label in [name, *labels.split()]} == {name}


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("joint-list", "Joint"),
        ("joint-sequence", "Temporal"),
        ("joint-other", "Topic-Change"),
        ("purpose-attribute", "Elaboration"),
        ("organization-phatic", "Topic-Comment"),
        ("consequence-n-e", "Cause"),
        ("Temporal-Same-Time", "Temporal"),
        ("TextualOrganization", "Textual-Organization"),
        ("reason-S", "Explanation"),
        ("sameunit", "Same-Unit"),
        ("Non-volitional Result", "Cause"),
    ],
)
def test_labels_of_each_treebank(label, expected):
    assert relation_class(label) == expected


@pytest.mark.parametrize("label", ["joint-venture", "span", ""])
def test_an_unknown_label_is_an_error(label):
    with pytest.raises(DiscorpusError, match=f"Unknown relation '{label}'"):
        relation_class(label)
