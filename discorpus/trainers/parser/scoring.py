"""Original Parseval (Morey et al. 2017) from raw text: micro F1 over parent nodes as character spans."""

from collections import Counter
from collections.abc import Callable, Sequence

from discorpus.schemas.subtrees import maximal_subtrees
from discorpus.schemas.tree import Discourse

Measure = Callable[[Discourse], list[tuple]]
F1Table = dict[str, dict[str, float]]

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


MEASURES: dict[str, Measure] = {
    "seg": lambda discourse: [(edu.start,) for edu in discourse.edus[1:]],
    "span": labelled_spans,
    "nuclearity": lambda discourse: labelled_spans(discourse, "nuclearity"),
    "relation": lambda discourse: labelled_spans(discourse, "relation"),
    "full": lambda discourse: labelled_spans(discourse, "nuclearity", "relation"),
}


def pooled(gold: Sequence[Discourse], predicted: Sequence[Discourse], measure: Measure) -> tuple[set, set]:
    """The gold and the predicted items of all texts, each led by the number of its text."""
    wanted, found = set(), set()
    for number, (truth, guess) in enumerate(zip(gold, predicted, strict=True)):
        if truth.text != guess.text:
            raise ValueError(f"Prediction {number} is not for the gold text, so offsets cannot be compared")
        wanted |= {(number, *item) for item in measure(truth)}
        found |= {(number, *item) for item in measure(guess)}
    return wanted, found


def percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0


def score(gold: Sequence[Discourse], predicted: Sequence[Discourse]) -> dict[str, float]:
    """F1 in percent for `seg`, `span`, `nuclearity`, `relation` and `full`, or 0 with nothing to find."""
    scores = {}
    for name, measure in MEASURES.items():
        wanted, found = pooled(gold, predicted, measure)
        scores[name] = percent(2 * len(wanted & found), len(wanted) + len(found))
    return scores


def score_by(field: str, gold: Sequence[Discourse], predicted: Sequence[Discourse]) -> F1Table:
    """The score of each `relation` or `label` that occurs, for which a node's span must be right too."""
    wanted, found = pooled(gold, predicted, lambda discourse: labelled_spans(discourse, field))
    return f1_table(
        *(Counter(item[-1] for item in each if item[-1]) for each in (wanted, found, wanted & found))
    )


def f1_table(wanted: Counter[str], found: Counter[str], right: Counter[str]) -> F1Table:
    return {
        name: {
            "precision": percent(right[name], found[name]),
            "recall": percent(right[name], wanted[name]),
            "f1": percent(2 * right[name], wanted[name] + found[name]),
            "gold": wanted[name],
            "predicted": found[name],
        }
        for name in sorted(wanted | found)
    }


def score_labels(gold: Sequence[Discourse], predicted: Sequence[Discourse]) -> dict[str, float]:
    """F1 of spans with their fine labels, and the share of right labels where span and class are right."""
    wanted, found = pooled(gold, predicted, lambda discourse: labelled_spans(discourse, "relation", "label"))
    classes = {item[:-1] for item in wanted} & {item[:-1] for item in found}
    return {
        "label": percent(2 * len(wanted & found), len(wanted) + len(found)),
        "label_where_class_is_right": percent(len(wanted & found), len(classes)),
    }


def correct_nodes(gold: Discourse, predicted: Discourse) -> list[bool]:
    """For each predicted node of one text, whether its span, nuclearity and relation are all right."""
    wanted = set(MEASURES["full"](gold))
    return [item in wanted for item in MEASURES["full"](predicted)]
