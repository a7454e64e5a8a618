"""Scores of PDTB-style relations from raw text: micro F1 in percent, over all the documents."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from discorpus.annotators.connectives.pipes import Span
from discorpus.annotators.parser.arguments import LEAST_DICE
from discorpus.schemas.connectives.example import at_depth
from discorpus.schemas.tree import Connective, Discourse
from discorpus.trainers.parser.data.gdtb import GoldRelation
from discorpus.trainers.parser.scoring import f1_table, percent


class Verdict(NamedTuple):
    """On a predicted relation. Each of the others needs the right span too."""

    span: bool
    sense: bool
    """To the second level."""
    arguments: bool
    full: bool


def verdicts(gold: Sequence[GoldRelation], text: str, predicted: Sequence[Connective]) -> list[Verdict]:
    by_place = {relation[:2]: relation for relation in gold}
    results = []
    for each in predicted:
        sense = arguments = False
        if truth := by_place.get(each[:2]):
            sense = at_depth(each.sense, 2) in _senses(truth)
            overlaps = _dice(text, truth.arg1, each[3:5]), _dice(text, truth.arg2, each[5:7])
            arguments = min(overlaps) >= LEAST_DICE
        results.append(Verdict(truth is not None, sense, arguments, sense and arguments))
    return results


def score_connectives(
    gold: Sequence[Sequence[GoldRelation]], predicted: Sequence[Discourse]
) -> dict[str, Any]:
    wanted = [(number, each) for number, relations in enumerate(gold) for each in relations]
    truths = {(number, *each[:2]): each for number, each in wanted}
    found = [
        (each, verdict, truths.get((number, *each[:2])))
        for number, (relations, text) in enumerate(zip(gold, predicted, strict=True))
        for each, verdict in zip(
            text.connectives, verdicts(relations, text.text, text.connectives), strict=True
        )
    ]
    scores: dict[str, Any] = {}
    for kind, explicit in ("explicit", True), ("implicit", False):
        relations = [each for _, each in wanted if each.is_explicit == explicit]
        guesses = [row for row in found if row[0].is_explicit == explicit]
        right = Counter(
            name for _, verdict, _ in guesses for name in Verdict._fields if getattr(verdict, name)
        )
        # The baseline is given the parser's spans, and answers the commonest gold sense every time.
        senses = Counter(sense for each in relations for sense in _senses(each))
        commonest = max(sorted(senses), key=senses.__getitem__, default=None)
        lucky = sum(truth is not None and commonest in _senses(truth) for *_, truth in guesses)
        total = len(relations) + len(guesses)
        scores[kind] = {
            **{name: percent(2 * right[name], total) for name in Verdict._fields},
            "sense_accuracy": percent(right["sense"], right["span"]),
            "majority": {
                "answer": commonest,
                "sense": percent(2 * lucky, total),
                "sense_accuracy": percent(lucky, right["span"]),
            },
            "gold": len(relations),
            "predicted": len(guesses),
            "by_sense": _by_sense(relations, guesses),
        }
    return scores | {"by_sense": _by_sense([each for _, each in wanted], found)}


def _by_sense(relations: Sequence[GoldRelation], guesses: Sequence[tuple]) -> dict[str, dict[str, float]]:
    """A gold relation with two senses counts under the one that was found, or else under its first."""
    wanted = Counter(_senses(each)[0] for each in relations)
    found, right = Counter[str](), Counter[str]()
    for each, verdict, truth in guesses:
        found[sense := at_depth(each.sense, 2)] += 1
        if verdict.sense:
            right[sense] += 1
            wanted[_senses(truth)[0]] -= 1
            wanted[sense] += 1
    return f1_table(+wanted, found, right)


def _senses(relation: GoldRelation) -> list[str]:
    return list(dict.fromkeys(at_depth(sense, 2) for sense in relation.senses))


def _dice(text: str, gold: Sequence[Span], predicted: Span) -> float:
    """Over the characters other than white space."""
    wanted, found = (
        {at for span in spans for at in range(*span) if not text[at].isspace()}
        for spans in (gold, [predicted])
    )
    return 2 * len(wanted & found) / (len(wanted) + len(found))
