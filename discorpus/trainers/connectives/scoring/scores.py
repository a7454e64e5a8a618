"""The paper's scores. Rates are percentages, and None where there is nothing to divide by."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from discorpus.schemas.connectives.example import NONE, Example, at_depth
from discorpus.trainers.connectives.scoring.extraction import Extractor
from discorpus.trainers.connectives.scoring.inventory import MISMATCHES, NONSISTERS, Inventory
from discorpus.trainers.connectives.scoring.markedness import markedness
from discorpus.trainers.connectives.scoring.significance import ROUNDS, mcnemar, randomisation

KINDS = {"explicit": True, "implicit": False}


class Outcome(NamedTuple):
    example: Example
    prediction: str
    mismatch: str | None


def score(examples: Sequence[Example], predictions: Sequence[str], inventory: Inventory) -> dict[str, Any]:
    outcomes = [
        Outcome(each, said, None if said == each.connective else inventory.mismatch(each.sense, said))
        for each, said in zip(examples, predictions, strict=True)
    ]
    return {
        **_rates(outcomes),
        **{kind: _of_kind(outcomes, explicit) for kind, explicit in KINDS.items()},
        "classes": _by_relation(outcomes, lambda sense: at_depth(sense, 1)),
        "relations": _by_relation(outcomes, _second_level),
    }


def compare(
    examples: Sequence[Example],
    first: Sequence[str],
    second: Sequence[str],
    depth: int = 1,
    rounds: int = ROUNDS,
    seed: int = 0,
) -> dict[str, Any]:
    def matches(predictions: Sequence[str], explicit: bool | None) -> list[bool]:
        pairs = zip(examples, predictions, strict=True)
        return [said == each.connective for each, said in pairs if explicit in (None, each.explicit)]

    relations = [at_depth(each.sense, depth) for each in examples]
    references = [each.connective for each in examples]
    return {
        "mcnemar": {
            kind: mcnemar(matches(first, explicit), matches(second, explicit))
            for kind, explicit in {"all": None, **KINDS}.items()
        },
        "randomisation": {
            "depth": depth,
            **randomisation(relations, references, first, second, rounds, seed),
        },
    }


def extraction_recovery(examples: Sequence[Example], inventory: Inventory) -> float | None:
    """How often the connective is recovered from the reference output: a full-output model's ceiling."""
    extractor = Extractor(inventory.connectives)
    recovered = sum(extractor.extract(each.target, each.texts()) == each.connective for each in examples)
    return _percent(recovered, len(examples))


def _rates(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    items, mismatches = len(outcomes), Counter(outcome.mismatch for outcome in outcomes)
    return {
        "match": _percent(mismatches[None], items),
        "items": items,
        "error_rates": {
            "nonsister": _percent(sum(mismatches[name] for name in NONSISTERS), items),
            "implicit": _percent(mismatches["implicit"], items),
        },
        "implicitness": {
            "reference": _percent(sum(not outcome.example.explicit for outcome in outcomes), items),
            "system": _percent(sum(outcome.prediction == NONE for outcome in outcomes), items),
        },
    }


def _of_kind(outcomes: Sequence[Outcome], explicit: bool) -> dict[str, Any]:
    mismatches = Counter(outcome.mismatch for outcome in outcomes if outcome.example.explicit == explicit)
    matched, items = mismatches[None], mismatches.total()
    predicted = sum((outcome.prediction != NONE) == explicit for outcome in outcomes)
    return {
        "match": _percent(matched, items),
        "items": items,
        "precision": _percent(matched, predicted),
        "recall": _percent(matched, items),
        "f1": _percent(2 * matched, predicted + items),
        "mismatches": {name: mismatches[name] for name in MISMATCHES},
    }


def _by_relation(outcomes: Sequence[Outcome], relation_of: Callable[[str], str]) -> dict[str, Any]:
    relations = [relation_of(outcome.example.sense) for outcome in outcomes]
    reference = markedness(relations, [outcome.example.connective for outcome in outcomes])
    system = markedness(relations, [outcome.prediction for outcome in outcomes])
    groups = defaultdict(list)
    for relation, outcome in zip(relations, outcomes, strict=True):
        groups[relation].append(outcome)
    return {
        name: _rates(groups[name]) | {"markedness": {"reference": reference[name], "system": system[name]}}
        for name in sorted(groups)
    }


def _second_level(sense: str) -> str:
    """The paper counts Cause+Belief and Cause+SpeechAct as Cause."""
    return "Contingency.Cause" if sense.startswith("Contingency.Cause+") else at_depth(sense, 2)


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None
