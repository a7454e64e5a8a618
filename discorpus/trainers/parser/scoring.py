"""Original Parseval (Morey et al. 2017) from raw text: micro F1 over parent nodes as character spans."""

from collections import Counter
from collections.abc import Callable, Sequence

from discorpus.schemas.subtrees import maximal_subtrees
from discorpus.schemas.tree import RELATIONS, Discourse

MAX_PIECE_EDUS = 37
MIN_PIECE_EDUS = 4


def pieces(discourse: Discourse) -> list[Discourse]:
    """The post-sized pieces of a document."""
    return maximal_subtrees(discourse, MAX_PIECE_EDUS, MIN_PIECE_EDUS)


def labelled_spans(discourse: Discourse, *labels: str) -> list[tuple]:
    """For each parent, root included: its first and last character offsets, then the named fields."""
    edus = discourse.edus
    return [
        (edus[node.first].start, edus[node.last].end, *(getattr(node, label) for label in labels))
        for node in discourse.tree
    ]


MEASURES: dict[str, Callable[[Discourse], list[tuple]]] = {
    "seg": lambda discourse: [(edu.start,) for edu in discourse.edus[1:]],
    "span": labelled_spans,
    "nuclearity": lambda discourse: labelled_spans(discourse, "nuclearity"),
    "relation": lambda discourse: labelled_spans(discourse, "relation"),
    "full": lambda discourse: labelled_spans(discourse, "nuclearity", "relation"),
}


def pooled(gold: Sequence[Discourse], predicted: Sequence[Discourse], measure: str) -> tuple[set, set]:
    """The gold and the predicted items of all texts, each led by the number of its text."""
    wanted, found = set(), set()
    for number, (truth, guess) in enumerate(zip(gold, predicted, strict=True)):
        if truth.text != guess.text:
            raise ValueError(f"Prediction {number} is not for the gold text, so offsets cannot be compared")
        wanted |= {(number, *item) for item in MEASURES[measure](truth)}
        found |= {(number, *item) for item in MEASURES[measure](guess)}
    return wanted, found


def percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0


def score(gold: Sequence[Discourse], predicted: Sequence[Discourse]) -> dict[str, float]:
    """F1 in percent for `seg`, `span`, `nuclearity`, `relation` and `full`, or 0 with nothing to find."""
    scores = {}
    for measure in MEASURES:
        wanted, found = pooled(gold, predicted, measure)
        scores[measure] = percent(2 * len(wanted & found), len(wanted) + len(found))
    return scores


def score_by_relation(
    gold: Sequence[Discourse], predicted: Sequence[Discourse]
) -> dict[str, dict[str, float]]:
    """The Relation measure for each class that occurs: `precision`, `recall`, `f1`, and counts of nodes."""
    items = pooled(gold, predicted, "relation")
    wanted, found, right = (Counter(item[-1] for item in each) for each in (*items, items[0] & items[1]))
    return {
        relation: {
            "precision": percent(right[relation], found[relation]),
            "recall": percent(right[relation], wanted[relation]),
            "f1": percent(2 * right[relation], wanted[relation] + found[relation]),
            "gold": wanted[relation],
            "predicted": found[relation],
        }
        for relation in RELATIONS
        if wanted[relation] or found[relation]
    }


def correct_nodes(gold: Discourse, predicted: Discourse) -> list[bool]:
    """For each predicted node of one text, whether its span, nuclearity and relation are all right."""
    wanted = set(MEASURES["full"](gold))
    return [item in wanted for item in MEASURES["full"](predicted)]
